# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154
# How tools/setup makes a guest. After a change here, raise the revision in guest_dir().
#
# A guest's directory, $dest, holds:
#   kernel      what QEMU boots
#   initramfs   busybox, and in /modules the drivers that reach the host, in loading order
#   build       the tree to build modules against
#   root, bin   arm64 only: its root file system, and a toolchain that uses it as sysroot

# make_initramfs MODULE_FILE...
make_initramfs() {
	local file n=10

	unpack busybox busybox-static
	mkdir -p initramfs/{bin,dev,modules,root}
	cp busybox/bin/busybox initramfs/bin
	for file; do
		n=$((n + 1))
		xz -dcf "$file" >"initramfs/modules/$n-$(basename "$file" .xz)"
	done
	(cd initramfs && find . | cpio --quiet -o -H newc -R 0:0) >"$dest/initramfs"
}

# Decompressing takes seconds under emulation, so boot the ELF image inside a bzImage.
extract_vmlinux() {
	local sectors offset length

	read -r sectors < <(od -An -tu1 -j $((0x1f1)) -N1 "$1")
	read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$1")
	# The payload's last four bytes are its size.
	dd if="$1" of=payload bs=1M iflag=skip_bytes,count_bytes status=none \
		skip=$(((sectors + 1) * 512 + offset)) count=$((length - 4))
	xz -dc payload 2>/dev/null || zstd -dc payload
}

# make_debian_guest ARCH FLAVOUR: from the meta-packages linux-{image,headers}-FLAVOUR.
make_debian_guest() {
	local image headers common release modules

	use_apt "$1"
	image=$(dependency "linux-image-$2" '^linux-image')
	release=${image#linux-image-}
	headers=linux-headers-$release
	common=$(dependency "$headers" 'common$')
	kbuild=$(dependency "$headers" '^linux-kbuild')
	unpack image "$image"
	unpack "$dest" "$headers" "$common"
	sed -i "s| /usr/src/| $dest/usr/src/|" "$dest/usr/src/$headers/Makefile"
	ln -s "usr/src/$headers" "$dest/build"

	if [[ $1 == amd64 ]]; then
		extract_vmlinux "image/boot/vmlinuz-$release" >"$dest/kernel"
	else
		cp "image/boot/vmlinuz-$release" "$dest/kernel"
	fi

	[[ -d image/lib ]] || ln -s usr/lib image/lib
	depmod -b image "$release"
	mapfile -t modules < <(modprobe -d image -S "$release" -C /dev/null --show-depends -a \
		virtio_pci virtio_console 9pnet_virtio 9p overlay |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }')
	make_initramfs "${modules[@]}"
}

make_arm64_root() {
	local root=$dest/root wanted deb link

	mapfile -t wanted < <(packages libs arm64)
	say "downloading for arm64, with their dependencies: ${wanted[*]}"
	apt-get "${apt_options[@]}" install -y --download-only --no-install-recommends "${wanted[@]}"
	mkdir -p "$root"/usr/{bin,sbin,lib}
	ln -s usr/{bin,sbin,lib} "$root"
	for deb in apt/archives/*.deb; do
		dpkg --fsys-tarfile "$deb" | tar -x -C "$root" --keep-directory-symlink \
			--no-same-owner --exclude=./usr/share/{doc,man,locale,info}
	done
	# The host's linker would follow absolute links out of the sysroot.
	find "$root/usr" -type l -lname '/*' | while read -r link; do
		ln -sfnr "$root$(readlink "$link")" "$link"
	done
	# What the packages' scripts would have done.
	ln -s mawk "$root/usr/bin/awk"
	cp "$root/usr/share/base-passwd/passwd.master" "$root/etc/passwd"
	cp "$root/usr/share/base-passwd/group.master" "$root/etc/group"
}

make_arm64_toolchain() {
	local root=$dest/root triplet=aarch64-linux-gnu tool

	mkdir "$dest/bin"
	ln -s "/usr/bin/$triplet"-{ar,as,ld,nm,objcopy,objdump,ranlib,readelf,strip} "$dest/bin"
	for tool in gcc g++; do
		printf '#!/bin/sh\nexec %s --sysroot=%q "$@"\n' "/usr/bin/$triplet-$tool" "$root" \
			>"$dest/bin/$triplet-$tool"
	done
	printf '#!/bin/sh\nPKG_CONFIG_SYSROOT_DIR=%q PKG_CONFIG_LIBDIR=%q exec pkg-config "$@"\n' \
		"$root" "$root/usr/lib/$triplet/pkgconfig:$root/usr/share/pkgconfig" \
		>"$dest/bin/$triplet-pkg-config"
	chmod +x "$dest/bin/$triplet"-{gcc,g++,pkg-config}
}

make_debug_guest() {
	local config=$TOP/tools/vm/debug.config tree=$dest/build

	use_apt amd64
	mkdir "$tree"
	unpack_linux_source -C "$tree"
	make -s -C "$tree" tinyconfig >/dev/null
	grep '^CONFIG' "$config" >>"$tree/.config"
	make -s -C "$tree" olddefconfig 2>/dev/null
	if grep '^CONFIG' "$config" | grep -v '=n$' | grep -vxFf "$tree/.config"; then
		die "the kernel did not accept these lines of $config"
	fi
	say "building the debug kernel; this takes about 10 minutes on two cores, once"
	make -s -C "$tree" -j"${JOBS:-$(nproc)}" bzImage modules
	# Booted as an ELF image, like the others, it would run code that KASAN is not ready for.
	cp "$tree/arch/x86/boot/bzImage" "$dest/kernel"
	# Keep only what building a module needs.
	rm -rf "${tree:?}"/{Documentation,block,crypto,drivers,fs,kernel,lib,mm,net,sound,.tmp_*}
	make_initramfs
}

make_guest() {
	local kbuild

	case $1 in
	x86-6.1) make_debian_guest amd64 amd64 ;;
	x86-6.12) make_debian_guest amd64 6.12-amd64 ;;
	arm64)
		make_debian_guest arm64 arm64
		make_arm64_root
		make_arm64_toolchain
		# Kbuild's own programs run on the host.
		rm -r apt
		use_apt amd64
		;;
	debug) make_debug_guest ;;
	esac
	[[ -z ${kbuild-} ]] || unpack "$dest" "$kbuild"
}
