"""The unpenalised adjusted model, whose ratios and standard errors are reported but never used to predict."""
