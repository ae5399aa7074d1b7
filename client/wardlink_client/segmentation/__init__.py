"""From a chest CT to lungs, lobes, opacities and burden features."""
