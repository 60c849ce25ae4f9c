import sys

from benchgrid.cli import main

sys.exit(main())
