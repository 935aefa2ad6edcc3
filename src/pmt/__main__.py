"""`python -m pmt`."""

from pmt.cli import main

raise SystemExit(main())
