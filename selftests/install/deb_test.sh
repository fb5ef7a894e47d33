#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# make deb. The packages are installed in a private overlay of this machine's root, where no
# module can be loaded; what DKMS builds there is loaded in a guest.
# shellcheck disable=SC2016,SC2317 source=selftests/install/cases.sh
. "$(dirname "$0")/cases.sh"

if [[ ${1-} != --private ]]; then
	"$top/tools/setup" deb x86-6.1 || (($? != 77)) || skip_all "needs Debian 12 on x86-64"
	((!EUID)) || skip_all "needs root, to install packages in a private root"
	rm -r "$scratch"
	exec unshare --mount "$0" --private
fi

root=$scratch/layer/root
headers=$(make -s -C "$top" GUEST=x86-6.1 print-KDIR)
release=$(basename "$(realpath "$headers")" | sed 's/^linux-headers-//')
trap 'umount -l "$scratch/layer"; rm -rf --one-file-system "$scratch"' EXIT

inside() {
	setpriv --bounding-set -sys_module chroot "$root" \
		env PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive "$@"
}

make_private_root() {
	mkdir layer
	mount -t tmpfs -o mode=755 tmpfs layer
	mkdir layer/{upper,work,root}
	mount -t overlay -o "lowerdir=/,upperdir=$PWD/layer/upper,workdir=$PWD/layer/work" overlay "$root"
	mount -t proc proc "$root/proc"
	mount --bind /dev "$root/dev"
	mount -t sysfs -o ro sysfs "$root/sys"
	mount -t tmpfs tmpfs "$root/run"
	mount -t tmpfs tmpfs "$root/tmp"
	mkdir -p "$root$top" "$root${headers%/*}" "$root/lib/modules/$release"
	mount -t tmpfs tmpfs "$root$top"
	mount --bind -o ro "${headers%/*}" "$root${headers%/*}"
	ln -sfn "$headers" "$root/lib/modules/$release/build"
	# A resolver's file may be a mount, or a link into /run.
	cp -L --remove-destination /etc/{hosts,resolv.conf} "$root/etc" || true
	printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
}

packages_build_and_install() {
	make -s -C "$top" deb
	make_private_root
	cp "$build"/deb/*.deb "$root/tmp"
	inside apt-get -qq update || true
	inside sh -c 'apt-get -qq install -y --no-install-recommends udev /tmp/*.deb'
	inside getent group pmuprof
}

installed_profctl_profiles() {
	inside sh -c 'cd /tmp && profctl record -e cputime,io -- sh -c "seq 300000 | xz >/dev/null"'
	contains "$(inside profctl export --format folded /tmp/profile.prof)" ';lzma_code;'
	inside pkg-config --exists libprof
	inside man -w profctl-record
}

dkms_builds_against_debians_headers() {
	local version

	version=$(inside profctl --version)
	contains "$(inside dkms status)" "pmuprof/${version##* }"
	inside dkms install "pmuprof/${version##* }" -k "$release"
	equal "$release" "$(inside modinfo -k "$release" -F vermagic pmuprof | cut -d' ' -f1)"
	contains "$(inside modinfo -k "$release" -F signer pmuprof)" DKMS
}

its_module_serves_the_group_and_nobody_else() {
	mkdir share
	inside sh -c "dpkg -L pmuprof libprof1 pmuprof-dkms udev | xargs -d'\n' realpath -qs;
		find /usr/lib/modules/$release -type f; echo /etc/group" |
		sed -E 's,^/(lib|s?bin)/,/usr/\1/,; s,^/,,; /^(lib|s?bin)?$/d' |
		tar -C "$root" -cf share/installed.tar --no-recursion --ignore-failed-read -T -
	cat >share/script <<-'END'
		set -ex
		tar -C / -xf installed.tar --no-overwrite-dir
		PATH=/usr/sbin:/usr/bin
		/lib/systemd/systemd-udevd --daemon
		modprobe pmuprof
		udevadm settle
		stat -c 'device %G %a' /dev/pmuprof
		sysctl -q kernel.perf_event_paranoid=2
		cd /tmp
		user="setpriv --reuid 1000 --regid 1000"
		$user --clear-groups profctl doctor
		$user --groups pmuprof profctl record --backend kmod -- sh -c 'seq 200000 | xz >/dev/null'
		profctl export --format folded
	END
	"$top/tools/vm/run" --guest x86-6.1 --no-module --no-build --writable-root --share share -- \
		sh script >out
	contains "$(<out)" 'device pmuprof 660'
	contains "$(<out)" 'usermod -aG pmuprof'
	contains "$(<out)" ';lzma_code;'
}

purging_leaves_nothing() {
	inside dpkg --purge {pmuprof,libprof1}{,-dbgsym} libprof-dev pmuprof-dkms
	equal "" "$(find layer/upper/{usr,var/lib/dkms} -name '*pmuprof*' -o -name 'libprof[.-]*')"
}

run_cases packages_build_and_install installed_profctl_profiles \
	dkms_builds_against_debians_headers its_module_serves_the_group_and_nobody_else \
	purging_leaves_nothing
