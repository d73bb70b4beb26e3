"""render.py TEMPLATE DATA OUTPUT: fills a Mustache template from a JSON file."""

import importlib
import json
import sys
from pathlib import Path

template, data, output = map(Path, sys.argv[1:])
chevron = importlib.import_module("chevron")
output.write_text(chevron.render(template.read_text(), json.loads(data.read_text())))
