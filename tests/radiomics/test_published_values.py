"""PyRadiomics' baselines, and the IBSI's values for its digital phantom."""

import ast

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk

from pyradiomics_peer import CLASSES, disagreements
from support import public_data
from wardlink import extract_features


@pytest.mark.parametrize("kind", [*CLASSES, "shape"])
def test_baselines(kind):
    folder = public_data("images/pyradiomics")
    table = pd.read_csv(folder / f"baseline/baseline_{kind}.csv", index_col=0)
    compared = 0
    for _, column in table.items():
        case = column["diagnostics_Configuration_TestCase"]
        if (folder / f"{case}_image.nrrd").exists():
            setting = ast.literal_eval(column["diagnostics_Configuration_Settings"])
            parameters = {"setting": setting, "featureClass": {kind: None}}
            ours = extract_features(folder / f"{case}_image.nrrd", folder / f"{case}_label.nrrd", params=parameters)
            # PyRadiomics 3.0.1 itself is as far from this one baseline's mesh, which version 2.0 made.
            limit = 1e-3 if (kind, column.name) == ("shape", "brain1") else 1e-6
            assert disagreements(ours, column.filter(regex="^original_").astype(float), limit) == {}, column.name
            compared += 1
    assert compared >= 6


def test_baselines_of_2d_shape():
    folder = public_data("images/pyradiomics")
    table = pd.read_csv(folder / "baseline/baseline_shape2D.csv", index_col=0)
    for case in ("brain1", "brain2", "breast1"):
        column = table[f"{case}_shape2D"]
        mask = sitk.ReadImage(folder / f"{case}_label.nrrd")
        # The baseline is of the one slice that has its number of pixels.
        pixels = np.count_nonzero(sitk.GetArrayFromImage(mask), axis=(1, 2))
        (z,) = np.flatnonzero(pixels == int(column["diagnostics_Mask-original_VoxelNum"])).tolist()
        ours = extract_features(mask[:, :, z], mask[:, :, z], params={"featureClass": {"shape2D": None}})
        assert disagreements(ours, column.filter(regex="^original_").astype(float)) == {}


# Our class, the form of the IBSI's tag, and our name for each of its features whose definition is the same.
IBSI = {
    ("shape", "morph_{}"): """volume=MeshVolume vol_approx=VoxelVolume area_mesh=SurfaceArea av=SurfaceVolumeRatio
        comp_1=Compactness1 comp_2=Compactness2 sph_dispr=SphericalDisproportion sphericity=Sphericity
        diam=Maximum3DDiameter pca_elongation=Elongation pca_flatness=Flatness pca_maj_axis=MajorAxisLength
        pca_min_axis=MinorAxisLength pca_least_axis=LeastAxisLength""",
    ("firstorder", "stat_{}"): """mean=Mean var=Variance skew=Skewness kurt=Kurtosis median=Median min=Minimum
        p10=10Percentile p90=90Percentile max=Maximum iqr=InterquartileRange range=Range mad=MeanAbsoluteDeviation
        rmad=RobustMeanAbsoluteDeviation energy=Energy rms=RootMeanSquared""",
    ("firstorder", "ih_{}"): "entropy=Entropy uniformity=Uniformity",
    ("glcm", "cm_{}_3D_avg"): """joint_max=MaximumProbability joint_avg=JointAverage joint_var=SumSquares
        joint_entr=JointEntropy diff_avg=DifferenceAverage diff_var=DifferenceVariance diff_entr=DifferenceEntropy
        sum_avg=SumAverage sum_entr=SumEntropy energy=JointEnergy contrast=Contrast inv_diff=Id inv_diff_norm=Idn
        inv_diff_mom=Idm inv_diff_mom_norm=Idmn inv_var=InverseVariance corr=Correlation auto_corr=Autocorrelation
        clust_tend=ClusterTendency clust_shade=ClusterShade clust_prom=ClusterProminence info_corr1=Imc1
        info_corr2=Imc2""",
    ("glrlm", "rlm_{}_3D_avg"): """sre=ShortRunEmphasis lre=LongRunEmphasis lgre=LowGrayLevelRunEmphasis
        hgre=HighGrayLevelRunEmphasis srlge=ShortRunLowGrayLevelEmphasis srhge=ShortRunHighGrayLevelEmphasis
        lrlge=LongRunLowGrayLevelEmphasis lrhge=LongRunHighGrayLevelEmphasis glnu=GrayLevelNonUniformity
        glnu_norm=GrayLevelNonUniformityNormalized rlnu=RunLengthNonUniformity r_perc=RunPercentage
        rlnu_norm=RunLengthNonUniformityNormalized gl_var=GrayLevelVariance rl_var=RunVariance rl_entr=RunEntropy""",
    ("glszm", "szm_{}_3D"): """sze=SmallAreaEmphasis lze=LargeAreaEmphasis lgze=LowGrayLevelZoneEmphasis
        hgze=HighGrayLevelZoneEmphasis szlge=SmallAreaLowGrayLevelEmphasis szhge=SmallAreaHighGrayLevelEmphasis
        lzlge=LargeAreaLowGrayLevelEmphasis lzhge=LargeAreaHighGrayLevelEmphasis glnu=GrayLevelNonUniformity
        glnu_norm=GrayLevelNonUniformityNormalized zsnu=SizeZoneNonUniformity z_perc=ZonePercentage
        zsnu_norm=SizeZoneNonUniformityNormalized gl_var=GrayLevelVariance zs_var=ZoneVariance zs_entr=ZoneEntropy""",
    ("ngtdm", "ngt_{}_3D"): """coarseness=Coarseness contrast=Contrast busyness=Busyness complexity=Complexity
        strength=Strength""",
    ("gldm", "ngl_{}_3D"): """lde=SmallDependenceEmphasis hde=LargeDependenceEmphasis lgce=LowGrayLevelEmphasis
        hgce=HighGrayLevelEmphasis ldlge=SmallDependenceLowGrayLevelEmphasis glnu=GrayLevelNonUniformity
        ldhge=SmallDependenceHighGrayLevelEmphasis hdlge=LargeDependenceLowGrayLevelEmphasis dc_entr=DependenceEntropy
        hdhge=LargeDependenceHighGrayLevelEmphasis dcnu=DependenceNonUniformity gl_var=GrayLevelVariance
        dcnu_norm=DependenceNonUniformityNormalized dc_var=DependenceVariance""",
}


def test_the_ibsi_digital_phantom():
    folder = public_data("images/ibsi")
    published = pd.read_csv(folder / "reference_values/ibsi_1_reference_values_digital_phantom.csv", index_col="tag")
    phantom = folder / "ibsi_1_digital_phantom/nifti"
    ours = extract_features(
        phantom / "image/phantom.nii.gz", phantom / "mask/mask.nii.gz", "ct", bin_width=1, filters=["original"]
    )
    ours["original_firstorder_Kurtosis"] -= 3
    for axis in ("Major", "Minor", "Least"):  # the IBSI takes the sample variance of the 74 voxels' places
        ours[f"original_shape_{axis}AxisLength"] *= (74 / 73) ** 0.5
    wrong = {}
    for (kind, form), pairs in IBSI.items():
        for tag, name in (pair.split("=") for pair in pairs.split()):
            expected, tolerance = published.loc[form.format(tag), ["reference value", "tolerance"]].astype(float)
            value = ours[f"original_{kind}_{name}"]
            if float(f"{value:.3g}") != expected and not abs(value - expected) <= tolerance:  # three digits are given
                wrong[name] = value, expected
    assert wrong == {}
