#!/bin/sh
# Makes FOLDER a virtual environment whose Python is AArch64's, under qemu, with minimlir in it.
# Usage: set_up_arm.sh PYTHON FOLDER, where PYTHON is this machine's and has pip.
set -eu
host=$1
root=$(cd "$(dirname "$0")/.." && pwd)
for program in micromamba qemu-aarch64 aarch64-linux-gnu-gcc; do
    if ! command -v $program >/dev/null; then
        echo "$program is not installed; CONTRIBUTING.md lists what is needed" >&2
        exit 1
    fi
done

mkdir -p "$2"
folder=$(cd "$2" && pwd)
rm -rf "$folder/conda" "$folder/lib" "$folder/bin"
# The same version as the host's, so that pip can make the bytecode at full speed.
version=$("$host" -c 'import sysconfig; print(sysconfig.get_python_version())')
site=$folder/lib/python$version/site-packages

micromamba create --quiet --yes --prefix "$folder/conda" --platform linux-aarch64 \
    --override-channels --channel conda-forge "python=$version" libstdcxx
"$host" -m pip install --quiet --target "$site" --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    "$root" ml_dtypes pytest pytest-xdist
rm -r "$site/minimlir"
ln -s "$root/minimlir" "$site/minimlir"
mv "$site/bin" "$folder/bin"
sed -i "1s|.*|#!$folder/bin/python|" "$folder"/bin/*

# Python takes bin/python for `sys.executable`, so its children are emulated too.
echo "home = $folder/conda/bin" >"$folder/pyvenv.cfg"
script() {
    printf '#!/bin/sh\nexec %s "$@"\n' "$2" >"$folder/bin/$1"
    chmod +x "$folder/bin/$1"
}
script emulate "qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu"
script python "'$folder/bin/emulate' -0 \"\$0\" '$folder/conda/bin/python'"
script cc aarch64-linux-gnu-gcc
if clang=$(command -v clang-22); then
    script clang-22 "'$clang' --target=aarch64-linux-gnu"
fi
