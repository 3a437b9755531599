"""Runs under conda-build's Python, and prints what it renders: RECIPE VARIANT BUILD_PLATFORM."""

import json
import sys

from conda_build import api

recipe, variant, builder = sys.argv[1:]
system, cpu = builder.split("-")
config = api.Config(platform=system, arch=cpu, variant_config_files=[variant], verbose=False)
rendered = api.render(recipe, config=config, finalize=False, bypass_env_check=True)
outputs = [
    {
        "name": each.name(),
        "version": each.version(),
        "number": each.build_number(),
        **{key: each.get_value(f"requirements/{key}", []) for key in ("build", "host", "run")},
    }
    for each, *_ in rendered
    if not each.skip()
]
print("\n" + json.dumps(outputs))
