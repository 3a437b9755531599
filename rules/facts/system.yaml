# What the user's machine provides. It is never looked for on the checking machine.
format: 1

system-libraries:
  - names:
      [libc.so.6, libm.so.6, libmvec.so.1, libdl.so.2, libpthread.so.0, librt.so.1, libutil.so.1,
       libresolv.so.2, libanl.so.1, libnsl.so.1, libBrokenLocale.so.1,
       libthread_db.so.1, libnss_*.so.2, ld-linux*.so.*, ld64.so.*]
    ecosystems: [conda, pip]
    symbols-file: glibc-symbols.txt

  # It has left glibc. conda-forge's sysroots still have it, but no manylinux list does.
  - {names: libcrypt.so.1, ecosystems: conda, symbols: "f?crypt|encrypt|setkey"}
  - {names: libcrypt.so.1, ecosystems: pip, symbols: "f?crypt|encrypt|setkey", promised: false}
  # Outside every manylinux list. These entries only add symbols to the last one's names.
  - {names: libgomp.so.1*, ecosystems: pip, symbols: "GOMP_|GOACC_|omp_|acc_", promised: false}
  - {names: libquadmath.so.0, ecosystems: pip, symbols: '\w+q$|quadmath_|strtoflt128', promised: false}
  - {names: libnuma.so.1, ecosystems: pip, symbols: "numa_|mbind|[gs]et_mempolicy|m\\w+_pages", promised: false}
  - names: [libEGL.so.1, libGLX.so.0, libOpenGL.so.0, libGLESv2.so.2, libvulkan.so.1, libOpenCL.so.1, libdrm.so.2, libgbm.so.1]
    ecosystems: pip
    symbols: "(e?gl|vk|cl|drm)[A-Z]|gbm_"
    promised: false
  - names: [libxcb.so.1, "libxcb-*.so.*", libX11-xcb.so.1, "libxkbcommon*.so.0", "libwayland-*.so.*", libfontconfig.so.1,
            libfreetype.so.6, libdbus-1.so.3, libasound.so.2, libudev.so.1, libusb-1.0.so.0]
    ecosystems: pip
    symbols: "(xcb|xkb|wl|FT|dbus|snd|udev|libusb)_|Fc[A-Z]|XGetXCB"
    promised: false
  - names: [libzstd.so.1, liblzma.so.5, "libbz2.so.1*", "libbrotli*.so.1", libuuid.so.1, libgssapi_krb5.so.2]
    ecosystems: pip
    symbols: "(ZSTD|ZDICT|lzma|BZ2|uuid|gss|GSS)_|_?k?Brotli"
    promised: false
  # They belong to the network card's driver, as libcuda does to the GPU's.
  - {names: [libibverbs.so.1, librdmacm.so.1, libmlx5.so.1], ecosystems: pip, symbols: "_?(ibv|rdma|mlx5dv)_", promised: false}
  - {names: [libc.musl-*.so.1, ld-musl-*.so.1, libc.so], ecosystems: pip, musl: true}
  # The GPU driver.
  - {names: [libcuda.so.1, libcuda.so], symbols: "cu[A-Z]"}
  - {names: libnvidia-ml.so*, symbols: nvml}
  - {names: [libnvidia-*, libnvcuvid.so*, libnvoptix.so*, libcudadebugger.so*]}
  - {names: [libdxcore.so, libnvdxgdmal.so*, libnvrm_*, libnvos.so, libnvsci*, libnvsocsys.so, libnvtegrahv.so, libnvcucompat.so, libnvdla_*]}
  # conda-forge lets a package take OpenGL and X11 from the machine, and so does manylinux.
  - {names: libGL.so.1, ecosystems: [conda, pip], symbols: "_?gl"}
  - names: [libX11.so.6, libXext.so.6, libXrender.so.1, libICE.so.6, libSM.so.6]
    ecosystems: [conda, pip]
    symbols: "_?(X|Ice|Sm)"

  # The rest of the manylinux list.
  - names: libstdc++.so.6
    ecosystems: pip
    symbols: "_Z(n[wa]|d[la]|T[VIST]P?K?[a-z]$|[A-Z]*(S[tabsiod]|9__gnu_cxx|10__cxxabiv1))|__(cxa_|gxx_|dynamic_cast|once_proxy)"
  - {names: libgcc_s.so.1, ecosystems: pip, symbols: '_Unwind_|__(\w+[sdtxh][ifc]\d?|gcc_\w+|emutls\w+|\w*register_frame\w*|cpu_\w+)$'}
  - {names: libatomic.so.1, ecosystems: pip, symbols: "_*atomic_"}
  - {names: libz.so.1, ecosystems: pip, symbols: "(de|in)flate|gz|crc32|adler32|(un)?compress|zlib|zError|get_crc"}
  - {names: libexpat.so.1, ecosystems: pip, symbols: XML_}
  - {names: [libglib-2.0.so.0, libgobject-2.0.so.0, libgthread-2.0.so.0], ecosystems: pip, symbols: "g_|glib_"}
  # Whatever else a distribution has, a user can install.
  - {names-file: distribution-libraries.txt, ecosystems: pip, promised: false}

# By these exports, programs find their plugins, which take symbols from them in turn.
plugin-entry-points:
  [Pg_magic_func, "napi_register_module_v*", "node_register_module_v*", "luaopen_*", "boot_*", "Init_*",
   get_module, "sqlite3_*_init", RedisModule_OnLoad, mexFunction, emacs_module_init,
   plugin_is_GPL_compatible, llvmGetPassPluginInfo]
# Files that are there to be linked against, copied to another machine or parsed by a test.
# So is a GPU library in a `stubs` folder.
inert-files:
  - "*/sysroot/*"
  - "*.debug"
  - "*/testdata/*"
  - "*/test_data/*"
  - "*/tests/data/*"
