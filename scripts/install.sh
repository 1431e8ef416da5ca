#!/usr/bin/env bash
# install.sh prefix|archive: `make install` and `make dist`. Both lay out one tree, which needs neither the checkout nor
# the cache, and may be moved as a whole: the programs find libtorch and the models beside their own folder.
set -euo pipefail
source "$(dirname "$0")/cache.sh"
cd "$ROOT"

# place FILE TARGET: a hard link where that works, since the cache's files are large and never change. An older target
# is unlinked first, so a job that is running from it goes on.
place() {
  mkdir -p "${2%/*}"
  rm -f "$2"
  ln --logical "$1" "$2" 2>/dev/null || cp --dereference "$1" "$2"
}

install_programs() {
  local folder name
  mkdir -p "$1"/{bin,share/{bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}}
  for folder in featurize train-*/ evaluate infer adapt; do
    name=${folder%/}
    [[ -x target/release/$name ]] || fail "target/release/$name is missing: run 'make build'."
    install --strip "target/release/$name" "$1/bin"
    "$1/bin/$name" --completions bash >"$1/share/bash-completion/completions/$name"
    "$1/bin/$name" --completions zsh >"$1/share/zsh/site-functions/_$name"
    "$1/bin/$name" --completions fish >"$1/share/fish/vendor_completions.d/$name.fish"
  done
}

# install_bindings TREE [PREFIX]: PREFIX is where the tree will lie, if that is known.
install_bindings() {
  local built=target/release name microphone
  for name in libauricle.{so,a} libauricle_{ladspa,python}.so auricle.{h,pc}; do
    [[ -f $built/$name ]] || fail "$built/$name is missing: run 'make build'."
  done
  mkdir -p "$1"/{include,lib/{pkgconfig,ladspa,auricle/python}}
  install --strip "$built/libauricle.so" "$1/lib"
  install --mode 644 "$built/libauricle.a" "$1/lib"
  install --mode 644 "$built/auricle.h" "$1/include"
  sed '/^includedir=/ s|$|/../../include|; /^libdir=/ s|$|/..|' "$built/auricle.pc" >"$1/lib/pkgconfig/auricle.pc"
  install --strip "$built/libauricle_python.so" "$1/lib/auricle/python/auricle.abi3.so"
  install --mode 644 bindings/python/auricle.pyi "$1/lib/auricle/python"
  install --strip "$built/libauricle_ladspa.so" "$1/lib/ladspa"
  microphone=$(<bindings/ladspa/auricle-microphone.conf)
  if [[ -n ${2:-} ]]; then
    name=${2//\\/\\\\}
    microphone=${microphone/libauricle_ladspa/"${name//\"/\\\"}/lib/ladspa/libauricle_ladspa.so"}
  fi
  printf '%s\n' "$microphone" >"$1/share/auricle/auricle-microphone.conf"
}

# The libraries keep their places in the wheels, since that is how they find each other.
install_libtorch() {
  local libtorch wheels file files=()
  libtorch=$(remembered LIBTORCH)
  [[ -e $libtorch/lib/libtorch_cpu.so ]] || fail "set-up's libtorch is missing: run 'make setup'."
  wheels=${libtorch%/*}
  if [[ ${CUDA:-auto} != 0 && -e $libtorch/lib/libtorch_cuda.so && $(ldd "$libtorch/lib/libtorch_cuda.so") != *"not found"* ]]; then
    # CUDA's libraries load each other by name as they run, so all of them go.
    mapfile -d '' files < <(find "$libtorch/lib" "$wheels/nvidia" -name 'lib*.so*' ! -name '*python*' -print0 2>/dev/null)
  else
    files=("$libtorch"/lib/libtorch{,_cpu}.so)
    mapfile -t -O 2 files < <(LD_LIBRARY_PATH='' ldd "${files[1]}" | sed -n 's/.* => \(.*\) (0x.*/\1/p')
  fi
  for file in "${files[@]}"; do
    file=$(realpath -ms -- "$file")
    case $file in
      "$libtorch"/*) place "$file" "$1/lib/auricle/torch/${file#"$libtorch"/}" ;;
      "$wheels"/nvidia/*) place "$file" "$1/lib/auricle/${file#"$wheels"/}" ;;
    esac
  done
  for file in "$wheels"/{torch-,nvidia_}*.dist-info/licenses/*; do
    [[ ! -f $file ]] || place "$file" "$1/share/auricle/licenses/${file#"$wheels"/}"
  done
}

install_data() {
  local share=$1/share/auricle file
  mkdir -p "$share/licenses"
  cut_trunk "$share"
  for file in "$AURICLE_CACHE"/{lexicons,models/{facebook,microsoft}/*}/*; do
    [[ ! -f $file ]] || place "$file" "$share/${file#"$AURICLE_CACHE"/}"
  done
  cp LICENSE-* "$share/licenses"
  for file in README.md docs pretrained recipes; do [[ ! -e $file ]] || cp -r "$file" "$share"; done
}

install_tree() {
  { mkdir -p "$1" && [[ -w $1 ]]; } 2>/dev/null || fail "cannot write to $1: choose another folder."
  rm -rf "$1/lib/auricle"
  install_libtorch "$1"
  install_data "$1"
  install_programs "$1"
  install_bindings "$@"
}

if [[ $1 == prefix ]]; then
  prefix=$(realpath -ms -- "$(as_path "${PREFIX:-$HOME/.local}")")
  install_tree "${DESTDIR:-}$prefix" "$prefix"
  say "installed in $prefix. It needs neither this checkout nor the cache."
  [[ :$PATH: == *":$prefix/bin:"* ]] || say "add $prefix/bin to your PATH."
else
  name=auricle-$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)-linux-$(uname -m)
  archive=$(realpath -ms -- "$(as_path "${ARCHIVE:-target/dist/$name.tar.gz}")")
  mkdir -p "${archive%/*}" 2>/dev/null || fail "cannot write to ${archive%/*}: choose another ARCHIVE."
  work=$(mktemp -d "${archive%/*}/.partial-XXXXXX")
  trap 'rm -rf "$work"' EXIT
  install_tree "$work/tree/$name"
  tar --create --auto-compress --force-local --owner 0 --group 0 --file "$work/${archive##*/}" --directory "$work/tree" "$name"
  mv -T "$work/${archive##*/}" "$archive"
  say "$archive takes $(du -m "$archive" | cut -f1) MiB. Unpack it anywhere, and run the programs in $name/bin."
fi
