#!/bin/sh
# Electron reads no SVG, so the PNG files are kept beside their drawings. Needs rsvg-convert.
set -eu
cd "$(dirname "$0")/../resources/icons"

rsvg-convert --width 512 app.svg --output app.png
rsvg-convert --width 96 app.svg --output app-small.png
for state in idle running waiting; do
  rsvg-convert --width 16 "tray-$state.svg" --output "tray-$state.png"
  rsvg-convert --width 32 "tray-$state.svg" --output "tray-$state@2x.png"
done
