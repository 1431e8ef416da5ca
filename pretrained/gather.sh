#!/usr/bin/env bash
# gather.sh CORPUS OUT: lays out the shipped models' training audio as OUT/speech, OUT/noise and OUT/rooms.
# CORPUS has speech/<speaker>/, noise/<kind>/ and wide/{speech,noise,rooms}/. README.md describes it, and has the credits.
# Needs apt-get with Debian 12's packages, dpkg-deb and ffmpeg. It installs nothing.
set -euo pipefail
export LC_ALL=C

corpus=$(realpath "$1") demo=$(realpath "$(dirname "$0")/../demo")
mkdir -p "$2"/{speech,noise/{music,samples,outdoors},packages}
cd "$2"

(cd packages && apt-get download hyperrogue-music megaglest-data singularity-music sonic-pi-samples)
for package in packages/*.deb; do dpkg-deb -x "$package" packages; done
share=$PWD/packages/usr/share

ln -sf "$corpus"/speech/* "$corpus"/wide/speech/* "$demo"/speech/* speech/
# These six have audible backgrounds, which a denoiser would learn to leave in.
rm speech/{163,226,332,1898,2416,3947}
ln -sfn "$corpus"/wide/rooms rooms

# The demo's music is in the corpus already.
for kind in "$corpus"/noise/* "$corpus"/wide/noise/* "$demo"/noise/{fire,machine,thunder,water,wind}; do
  mkdir -p "noise/${kind##*/}"
  ln -sf "$kind"/* "noise/${kind##*/}/"
done
ln -sf "$share"/sonic-pi/samples/*.flac noise/samples/
for name in day.ogg desertday.ogg hell.ogg night.ogg nightime.ogg rain.ogg sunny_day.ogg wind.ogg hawk.ogg owl.ogg wolf.wav; do
  ln -sf "$(find "$share/games/megaglest/tilesets" -name "$name" | sort | head -1)" "noise/outdoors/$name"
done
# Half a minute of each track, past its opening, so that music doesn't outweigh all other noise.
for track in "$share"/hyperrogue/music/hr3-*.ogg "$share"/games/singularity/music/*.ogg \
  "$share"/games/megaglest/techs/megapack/factions/*/music/*.ogg; do
  ffmpeg -nostdin -v error -y -ss 20 -t 30 -i "$track" -ac 1 "noise/music/$(basename "$track" .ogg).flac"
done
