# What the user's machine provides. It is never looked for on the checking machine.
format: 1

system-libraries:
  - names:
      [libc.so.6, libm.so.6, libmvec.so.1, libdl.so.2, libpthread.so.0, librt.so.1, libutil.so.1,
       libresolv.so.2, libanl.so.1, libnsl.so.1, libcrypt.so.1, libBrokenLocale.so.1,
       libthread_db.so.1, libnss_*.so.2, ld-linux*.so.*, ld64.so.*]
    ecosystems: [conda, pip]
    symbols-file: glibc-symbols.txt

  # The GPU driver.
  - {names: [libcuda.so.1, libcuda.so], symbols: "cu[A-Z]"}
  - {names: libnvidia-ml.so*, symbols: nvml}
  - {names: [libnvidia-*, libnvcuvid.so*, libnvoptix.so*, libcudadebugger.so*]}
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

# Files that are there to be linked against, copied to another machine or parsed by a test.
inert-files:
  - "*/sysroot/*"
  - "*/stubs/*"
  - "*.debug"
  - "*/testdata/*"
  - "*/test_data/*"
  - "*/tests/data/*"
