#!/bin/sh
# Packs the container image for `resolvkeep machineconfig --binary-image`, and prints its digest.
#
#   sh dist/pack-image.sh ARCHIVE ARCH=FOLDER...
#
# ARCH is as `uname -m` has it. FOLDER holds the static binary and its licences, as target/dist does.
# The same files and the same SOURCE_DATE_EPOCH give the same archive.
set -eu
archive=$1
shift
umask 022
epoch=${SOURCE_DATE_EPOCH:-0}
created=$(date -u -d "@$epoch" +%Y-%m-%dT%H:%M:%SZ)
oci=application/vnd.oci.image
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/layout/blobs/sha256"

pack() {
    tar --create --format=ustar --sort=name --owner=0 --group=0 --numeric-owner \
        --mode=a+rX,go-w,ug-s --mtime="@$epoch" "$@"
}

sha256_of() {
    sha256sum <"$1" | cut -d ' ' -f 1
}

# Stores a file as a blob of the given media type, and prints the fields that point to it.
add_blob() {
    sha256=$(sha256_of "$2")
    cp "$2" "$work/layout/blobs/sha256/$sha256"
    printf '"mediaType":"%s","digest":"sha256:%s","size":%d' "$1" "$sha256" "$(wc -c <"$2")"
}

write_index() {
    printf '{"schemaVersion":2,"mediaType":"%s","manifests":[%s]}' "$oci.index.v1+json" "$1"
}

manifests=
for part in "$@"; do
    folder=${part#*=}
    case ${part%%=*} in
    x86_64) architecture=amd64 ;;
    aarch64) architecture=arm64 ;;
    *) architecture=${part%%=*} ;;
    esac
    platform=$(printf '"architecture":"%s","os":"linux"' "$architecture")

    usr=$work/$architecture/usr
    install -D -m 755 "$folder/resolvkeep" "$usr/bin/resolvkeep"
    install -D -m 644 -t "$usr/share/licenses/resolvkeep" \
        "$folder/LICENSE" "$folder/THIRD-PARTY-NOTICES.txt" "$folder/COPYRIGHT-library.html"
    pack --file "$work/layer" -C "$work/$architecture" usr
    gzip --no-name <"$work/layer" >"$work/layer.gz"
    layer=$(add_blob "$oci.layer.v1.tar+gzip" "$work/layer.gz")

    printf '{"created":"%s",%s,"config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
        "$created" "$platform" '{"Entrypoint":["/usr/bin/resolvkeep"]}' \
        "$(sha256_of "$work/layer")" >"$work/config"
    config=$(add_blob "$oci.config.v1+json" "$work/config")

    printf '{"schemaVersion":2,"mediaType":"%s","config":{%s},"layers":[{%s}]}' \
        "$oci.manifest.v1+json" "$config" "$layer" >"$work/manifest"
    manifest=$(add_blob "$oci.manifest.v1+json" "$work/manifest")
    manifests="${manifests:+$manifests,}{$manifest,\"platform\":{$platform}}"
done

# The archive holds one image, which is the list of all architectures. So one digest fits any node.
write_index "$manifests" >"$work/list"
list=$(add_blob "$oci.index.v1+json" "$work/list")
write_index "{$list}" >"$work/layout/index.json"
printf '{"imageLayoutVersion":"1.0.0"}' >"$work/layout/oci-layout"
pack --file "$archive" -C "$work/layout" oci-layout index.json blobs
echo "sha256:$(sha256_of "$work/list")"
