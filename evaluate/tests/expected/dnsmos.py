"""Writes dnsmos.json: what Microsoft's `speechmos` makes of some of the demo's recordings.

Run it with the packages of bench/requirements/conditions.txt.
"""

import json
from pathlib import Path

import soundfile
from speechmos import dnsmos

DEMO = Path(__file__).resolve().parents[3] / "demo"
# One that must be doubled to fill a window, one that just misses that, and one long enough for some to be passed over.
FILES = ["speech/allison/agent-pass.ogg", "speech/allison/tt-allbusy.ogg", "noise/music/macroform-cold_day.ogg"]

ratings = {name: dnsmos.run(soundfile.read(DEMO / name)[0].clip(-1, 1), 16_000) for name in FILES}
expected = {
    name: {f"dnsmos_{key}": round(float(found[f"{key}_mos"]), 4) for key in ("sig", "bak", "ovrl")}
    for name, found in ratings.items()
}
Path(__file__).with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")
