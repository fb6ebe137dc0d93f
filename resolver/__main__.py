import sys

from resolver.cli.main import main

sys.exit(main())
