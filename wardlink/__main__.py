"""`python -m wardlink`"""

from wardlink.cli import main

main()
