#!/bin/sh
# Makes FOLDER a Python for Windows with minimlir in it, and FOLDER/python, which runs that in Wine.
# Usage: set_up_windows.sh PYTHON FOLDER, where PYTHON is this machine's and has pip.
set -eu
host=$1
root=$(cd "$(dirname "$0")/.." && pwd)
for program in micromamba wine; do
    if ! command -v $program >/dev/null; then
        echo "$program is not installed; CONTRIBUTING.md lists what is needed" >&2
        exit 1
    fi
done

mkdir -p "$2"
folder=$(cd "$2" && pwd)
rm -rf "$folder/conda" "$folder/wheels"
version=$("$host" -c 'import sysconfig; print(sysconfig.get_python_version())')
micromamba create --quiet --yes --prefix "$folder/conda" --platform win-64 \
    --override-channels --channel conda-forge "python=$version"
# pip would leave out what only Windows needs, such as colorama, so that is named.
"$host" -m pip download --quiet --dest "$folder/wheels" --only-binary :all: --platform win_amd64 \
    "$root" colorama ml_dtypes pip pytest pytest-xdist setuptools

# Wine's own C library lacks functions that NumPy needs. Python cannot start there if a file is its
# output, so that goes through a pipe.
cat >"$folder/python" <<END
#!/bin/bash
set -o pipefail
export WINEPREFIX='$folder/wine' WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml=;winedbg.exe=d'
wine '$folder/conda/python.exe' "\$@" </dev/null 2>&1 | cat
END
chmod +x "$folder/python"
pip=$(echo "$folder"/wheels/pip-*.whl)
"$folder/python" "$pip/pip" install --quiet --no-index --find-links "$folder/wheels" \
    --no-warn-script-location --editable "$root" ml_dtypes pytest pytest-xdist
