#!/bin/sh
# Unpacks Debian's MIT Kerberos into the folder $1. Nothing is installed on the
# system, so no service starts. The libraries come too: they must match the programs.
set -eu
packages="krb5-kdc krb5-admin-server krb5-user libkrb5-3 libk5crypto3 libkrb5support0 libgssapi-krb5-2
  libkdb5-10 libkadm5srv-mit12 libkadm5clnt-mit12 libgssrpc4 libverto1 libverto-libev1 libev4 libss2"
mkdir -p "$1"
cd "$1"
# shellcheck disable=SC2086
apt-get -qq download $packages || { apt-get -qq update && apt-get -qq download $packages; }
for package in *.deb; do
  dpkg-deb --extract "$package" .
  rm "$package"
done
mkdir libraries
find usr/lib lib -name 'lib*.so*' -exec cp -P {} libraries \; 2>/dev/null || true
cp "$(find usr/lib -name db2.so)" libraries
