"""From a site's terms to the columns that learners see."""
