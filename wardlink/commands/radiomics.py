"""`wardlink radiomics`"""

from pathlib import Path
from typing import Annotated

import typer

from wardlink_common.errors import DataError, WardlinkError
from wardlink_common.files import check_output_folder, refuse_overwriting, write_atomically

commands = typer.Typer()


@commands.command()
def radiomics(
    images: Annotated[list[Path], typer.Argument(help="Image files, or folders that each hold one DICOM series.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write, with a row for each image.")],
    mask: Annotated[
        list[Path] | None, typer.Option(help="The region, or else the whole image. Give it once, or once an image.")
    ] = None,
    preset: Annotated[str | None, typer.Option(help="ct (1,691 features) or xray (1,311).")] = None,
    params: Annotated[Path | None, typer.Option(help="A PyRadiomics parameter file, in place of a preset.")] = None,
    label: Annotated[int | None, typer.Option(help="The region's value, in a mask that holds several.")] = None,
    window: Annotated[tuple[float, float] | None, typer.Option(help="Clip values to LOW HIGH first.")] = None,
    spacing: Annotated[float | None, typer.Option(help="Resample to voxels of this many mm a side.")] = None,
    bin_width: Annotated[float | None, typer.Option(help="The width of a grey level. The presets use 25.")] = None,
    bin_count: Annotated[int | None, typer.Option(help="The number of grey levels, in place of a width.")] = None,
    threads: Annotated[int | None, typer.Option(min=1, help="By default, one for each core up to 8.")] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
) -> None:
    """Extract radiomic features, with PyRadiomics' names and values."""
    from wardlink_client.radiomics.batch import choose_settings, extract_many, table_bytes
    from wardlink_common.devices import set_device

    masks = mask or []
    refuse_overwriting(out, [*images, *masks, *([params] if params else [])])
    if out.suffix.lower() not in (".csv", ".txt", "") or out.is_dir():
        raise WardlinkError(f"--out names the CSV file to write, and {out} does not look like one.")
    check_output_folder(out.parent)
    if bin_width is not None and bin_count is not None:
        raise WardlinkError("Give either --bin-width or --bin-count.")
    set_device(device)
    changes = {"label": label, "window": window, "spacing": spacing, "bin_width": bin_width, "bin_count": bin_count}
    settings = choose_settings(preset, params, {key: value for key, value in changes.items() if value is not None})

    rows = []
    for row in extract_many(images, masks, settings, threads):
        if row.error and len(images) == 1:
            raise DataError(row.error)
        if row.note:
            typer.echo(f"{row.image}: {row.note}", err=True)
        rows.append(row)
    failed = sum(row.error is not None for row in rows)
    if failed == len(rows):
        raise DataError("None of the images could be used.")
    write_atomically({out: table_bytes(rows)})
    typer.echo(f"Wrote {len(rows)} row{'s' * (len(rows) > 1)} to {out}")
    if failed:
        raise DataError(f"{failed} of the {len(rows)} images could not be used. Their rows give the cause.")
