# Sourced by the scripts that take packages from another Debian release or architecture than this machine's.
# shellcheck shell=bash

# codename RELEASE: the archive's name for 11, 12, 13 or unstable.
codename() {
  case $1 in
    11) echo bullseye ;;
    12) echo bookworm ;;
    13) echo trixie ;;
    unstable) echo sid ;;
    *)
      echo "'$1' is not one of the Debian releases 11, 12, 13 and unstable." >&2
      return 1
      ;;
  esac
}

# Prints $DEBIAN_MIRROR, or else the mirror that this machine's apt uses.
debian_mirror() {
  # shellcheck disable=SC2016 # apt expands the format.
  local format='$(REPO_URI) $(RELEASE)' releases='bookworm|trixie|forky|sid|(old|un)?stable|testing' mirror
  mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --no-release-info --format "$format" 'Component: main' |
    sed -nE "s,^(https?://.*/debian|mirror\+file:.*/debian.list)/ ($releases)\$,\\1,p" | sed -n 1p)}
  # Debian's cloud images name a file that lists mirrors.
  [[ $mirror != mirror+file:* ]] || mirror=$(sed -nE 's,^(https?://[^[:space:]]*[^/[:space:]]).*,\1,p' "${mirror#*:}" | sed -n 1p)
  if [[ -z $mirror ]]; then
    echo "This machine's apt sources name no Debian mirror. Set DEBIAN_MIRROR to the address of one." >&2
    return 1
  fi
  echo "$mirror"
}

# private_apt FOLDER CODENAME ARCHITECTURE: sets the array `apt` to the options with which apt-get and
# apt-cache see that release as if nothing were installed. They then write only to FOLDER, and need no root.
private_apt() {
  local folder mirror
  folder=$(realpath -m "$1")
  mirror=$(debian_mirror)
  mkdir -p "$folder"/{lists,archives}/partial
  : >"$folder/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$folder/sources.list"
  apt=(-qq -oAPT::Architecture="$3" -oAPT::Architectures="$3" -oAPT::Sandbox::User="$(id -un)" -oDebug::NoLocking=true
    -oAcquire::Languages=none -oAcquire::Retries=3 -oDir::Etc::SourceList="$folder/sources.list"
    -oDir::Etc::SourceParts=/dev/null -oDir::State::Lists="$folder/lists" -oDir::State::status="$folder/status"
    -oDir::Cache="$folder" -oDir::Cache::pkgcache=pkgcache.bin -oAPT::Default-Release=)
  apt-get "${apt[@]}" --error-on=any update
}
