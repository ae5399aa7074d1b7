"""`wardlink segment`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from wardlink_common.devices import Device

commands = typer.Typer()


@commands.command()
def segment(
    ct: Annotated[Path, typer.Argument(help="A chest CT: a DICOM folder, NIfTI, NRRD or MHA.")],
    out: Annotated[Path, typer.Option(help="The folder for the masks, overlay.png and burden.csv.")],
    lungs: Annotated[Path | None, typer.Option(help="A mask that replaces the lungs: 1 right, 2 left.")] = None,
    lobes: Annotated[Path | None, typer.Option(help="A mask of the five lobes.")] = None,
    lobe_numbering: Annotated[
        Literal["wardlink", "lungmask", "totalsegmentator"] | None,
        typer.Option(help="Of --lobes. The default is wardlink: right upper, middle, lower; left upper, lower."),
    ] = None,
    opacities: Annotated[Path | None, typer.Option(help="A mask of the opacities.")] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(help="A segmenter.safetensors (one each for opacities and lobes) or a model.wardlink."),
    ] = None,
    lungmask_weights: Annotated[Path | None, typer.Option(help="lungmask's LTRCLobes file, to find lobes.")] = None,
    device: Annotated[Device, typer.Option(help="Where a network runs.")] = "auto",
) -> None:
    """Find the lungs and opacities of a chest CT, and measure the burden of disease."""
    from wardlink.api.segmentation import segment

    result = segment(
        ct,
        lungs=lungs,
        lobes=lobes,
        opacities=opacities,
        model=model,
        lungmask_weights=lungmask_weights,
        out=out,
        lobe_numbering=lobe_numbering,
        device=device,
    )
    if result.method.opacities == "threshold":
        typer.echo("Opacities come from the threshold baseline. A trained network (--model) finds them better.")
    if result.lobes is None:
        typer.echo("Lobes are unknown, so their features are missing. Give --lobes, --model or --lungmask-weights.")
    for flag in result.flags:
        typer.echo(f"Check: {flag}")
    typer.echo(f"Wrote the masks and burden.csv to {out}. Check overlay.png by eye.")
