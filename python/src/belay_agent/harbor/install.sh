# Usage: sh install.sh FOLDER NODE_MIRROR
# Installs FOLDER/belay.tgz and writes the command FOLDER/belay. Nothing goes on the PATH, so the task sees the tools
# that its image came with. Exits with 69 if Node has to be fetched and NODE_MIRROR is empty.
set -eu
folder=$1 mirror=$2
cd "$folder"

has_node() {
  command -v npm >/dev/null && node -e '
    const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major > 20 || (major === 20 && minor >= 20) ? 0 : 1)' 2>/dev/null
}

fetch_node() {
  case $(uname -m) in
    x86_64) platform=linux-x64 ;;
    aarch64) platform=linux-arm64 ;;
    *) echo "There is no Node build for $(uname -m). Put Node 20.20 or later in the image." >&2; exit 1 ;;
  esac
  curl -fsSL --retry 3 -O "$mirror/SHASUMS256.txt"
  read -r sum archive <<END
$(grep -- "-$platform\.tar\.gz$" SHASUMS256.txt)
END
  curl -fsSL --retry 3 -o node.tar.gz "$mirror/$archive"
  echo "$sum  node.tar.gz" | sha256sum -c -
  mkdir -p node
  tar -xzf node.tar.gz -C node --strip-components 1 --no-same-owner
  rm node.tar.gz SHASUMS256.txt
}

PATH=$folder/node/bin:$PATH
if ! has_node; then
  [ -n "$mirror" ] || exit 69
  fetch_node
  hash -r
  has_node || { echo "The fetched Node does not run here. Put Node 20.20 or later in the image." >&2; exit 1; }
fi

npm install --prefix "$folder" --cache "$folder/cache" --ignore-scripts --no-audit --no-fund ./belay.tgz
rm -rf cache
cat >belay <<END
#!/bin/sh
exec '$(node -p process.execPath)' '$folder/node_modules/belay-agent/dist/cli.js' "\$@"
END
chmod +x belay
./belay --version
