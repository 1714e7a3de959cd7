import sys

from autograd.cli import main

sys.exit(main())
