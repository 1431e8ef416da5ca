#!/usr/bin/env bash
# gather.sh CORPUS OUT: lays out the shipped models' training audio as OUT/speech, OUT/quiet-speech and OUT/noise.
# CORPUS has speech/<speaker>/ and noise/<kind>/. README.md describes it, and has the credits.
# Needs apt-get with Debian 12's packages, dpkg-deb and ffmpeg. It installs nothing.
set -euo pipefail
export LC_ALL=C

corpus=$(realpath "$1") demo=$(realpath "$(dirname "$0")/../demo")
mkdir -p "$2"/{speech/nsh,quiet-speech,noise/{music,samples,outdoors},packages}
cd "$2"

(cd packages && apt-get download festvox-ru hyperrogue-music megaglest-data singularity-music sonic-pi-samples)
for package in packages/*.deb; do dpkg-deb -x "$package" packages; done
share=$PWD/packages/usr/share

ln -sf "$corpus"/speech/* "$demo"/speech/* speech/
ln -sf "$share"/festival/voices/russian/msu_ru_nsh_clunits/wav/ru_00[0-7]?.wav speech/nsh/
# These six have audible backgrounds, which a denoiser would learn to leave in.
for speaker in speech/*; do
  [[ ${speaker#*/} =~ ^(163|226|332|1898|2416|3947)$ ]] || ln -sfn "$PWD/$speaker" quiet-speech/
done

# The demo's music is in the corpus already.
for kind in "$corpus"/noise/* "$demo"/noise/{fire,machine,thunder,water,wind}; do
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
  ffmpeg -nostdin -v error -y -ss 20 -t 30 -i "$track" -ac 1 -ar 16000 "noise/music/$(basename "$track" .ogg).flac"
done
