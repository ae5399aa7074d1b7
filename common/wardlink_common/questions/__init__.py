"""The closed set of questions that a coordinator can put to sites. `docs/privacy.md` lists them."""
