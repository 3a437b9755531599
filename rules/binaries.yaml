format: 1

rules:
  - id: binary-corrupt
    severity: error
    stops-import: true
    summary: A library is truncated, empty, unreadable, or no shared library at all.
    check: binaries-intact
    message: "{binary} cannot be loaded: {reason}"
    fix: rebuild the package, and look for a full disk or a failed strip or patchelf in the log
    installed-fix: &ask "install another build of {self}, or ask its packager to {fix}"
    cases:
      dangling:
        fix: package the file that the link leads to, or depend on the package that has it
        installed-fix: *ask
      installed:
        fix: {any: "reinstall {package}", nix: "rebuild {package}, or repair it with nix-store --repair-path"}
        installed-fix: &again
          conda: run `conda install --force-reinstall {package}` to reinstall it
          pip: run `pip install --force-reinstall --no-deps {package}` to reinstall it
    explains: [cuda-library-missing, library-missing]
    recipe-line: ['^build:']
    doctor: {causes: {rules: runtime-load-failed, scope: linking}}
    explanation: |
      The loader refuses such a file, or crashes with SIGBUS on reading past its end. Linker
      scripts are text files named like libraries, and are not at fault.

      To confirm: `readelf -lSd FILE`.

  - id: interpreter-missing
    severity: error
    stops-import: true
    summary: A program's ELF interpreter is one that its users do not have.
    check: interpreters-in-closure
    message: "{binary} cannot start: its interpreter {loader} is neither the system's nor the package's"
    fix: link it with the system's loader, or set that with `patchelf --set-interpreter`
    installed-fix: *ask
    cases:
      accessory:
        message: "{binary} cannot start without {loader}; the rest of the package may not need it"
        fix: link it with the system's loader, or leave it out
        installed-fix: *ask
    doctor: {skip: true}
    explanation: |
      The kernel refuses such a program with "No such file or directory". A conda package or a wheel
      may name the system's loader, but none in the folders of its build. A Nix package needs one in
      its closure: a prebuilt program works only on a machine that has nix-ld or is no NixOS. The
      tools that a framework runs, such as ptxas, count too.

      To confirm: `patchelf --print-interpreter PROGRAM`.

  - id: python-abi-mismatch
    severity: error
    stops-import: true
    summary: A module's only extension is for another Python than the package is.
    check: python-abi-matches
    message: "{binary} is for another Python than {subject} is, so {module} cannot be imported"
    fix: build it with the Python that the package is for, in a clean build folder
    installed-fix: install {subject} with this environment's own Python
    cases:
      beside-others:
        severity: warning
    explanation: |
      Python imports an extension only under its own tag, such as `cpython-312`. One for another
      Python is left out where the package also has the module for this one, or as source. Beside
      other extensions that do fit it is a warning, since it may be left over and unused.

      To confirm: compare the file's name with `python3-config --extension-suffix`.

  - id: executable-stack
    severity: error
    stops-import: true
    summary: A shared library asks for an executable stack.
    check: stack-not-executable
    message: "an executable stack is asked for by {binary}, which glibc 2.41 and later refuses to open"
    fix:
      conda: add -Wl,-z,noexecstack to LDFLAGS in the build script
      pip: link with -Wl,-z,noexecstack, or run `patchelf --clear-execstack` on it
      nix: add "-z noexecstack" to NIX_LDFLAGS, or run `patchelf --clear-execstack` in postFixup
    installed-fix: run `patchelf --clear-execstack` on {binary}, or install a build that is linked with -z noexecstack
    cases:
      dependency:
        fix: require a build of {package} that is linked with -z noexecstack
        installed-fix:
          conda: run `conda update {package}`, for a build that is linked with -z noexecstack
          pip: run `pip install --upgrade {package}`, for a build that is linked with -z noexecstack
    recipe-line: ['LDFLAGS=.*-lrt', 'LDFLAGS', '^build:']
    doctor:
      fix: &reinstall install JAX into a new environment, and if that fails too, send this to its packager
    explanation: |
      One assembly file without a `.note.GNU-stack` section is enough. Older glibc made the
      stack executable on request; from 2.41, dlopen fails with "cannot enable executable
      stack as shared object requires".

      To confirm: `readelf -lW LIBRARY | grep GNU_STACK` shows `RWE`, or nothing.

  - id: wrong-architecture
    severity: error
    summary: A binary is for another CPU than the package's platform.
    check: binaries-native
    with:
      cpu-words:
        x86_64: [x86-64, amd64, x64, linux-64, linux64, intel64]
        x86_64-32bit: [x32]
        i686: [i386, i486, i586, x86, ia32, linux-32, linux32, lib32, "32"]
        aarch64: [arm64, sbsa, armv8, a64]
        arm: [armhf, armel, armv6l, armv7, armv7l, armeabi, aarch32]
        ppc64le: [powerpc64le, ppc64el, ppc64]
        ppc64: [powerpc64]
    message: "{binary}: built for {found}, in a package for {expected}"
    fix:
      nix: build it with the host platform's compiler, not with one from buildPackages
      any: build it with the target's compiler ($CC), not the build machine's
    installed-fix:
      conda: run `conda update {self}` for another build, and tell its packager
      pip: run `pip install --upgrade {self}` for another build, and tell its packager
    explains: [cuda-library-missing, library-missing]
    recipe-line: ['compiler\(', '^build:']
    doctor:
      causes: {rules: runtime-*}
      fix: *reinstall
    explanation: |
      A cross build has packaged a file that was made for the build machine. Sysroots, GPU
      code objects, and files whose folder, name or package names their CPU are foreign on
      purpose.

      To confirm: `readelf -h FILE | grep Machine`.

  - id: rpath-leak
    severity: warning
    summary: A run path names a folder of the build machine.
    check: run-paths-relocatable
    with:
      allowed: [/run/opengl-driver*, /nix/store/*, /gnu/store/*]
      usual-in: pip
      writable: [/tmp, /tmp/*, /var/tmp/*, /dev/shm/*, /home/*]
    message: "the run path {path} of {binary} names a folder of the build machine"
    fix:
      nix: remove it with `patchelf --shrink-rpath --allowed-rpath-prefixes "$NIX_STORE"`
      any: make the run path relative to $ORIGIN, or remove it
    installed-fix: *ask
    cases:
      inert: {severity: note}
    recipe-line: ['rpath', 'LDFLAGS', '^build:']
    doctor: {skip: true}
    explanation: |
      On the build machine it can hide a missing dependency; on a user's it loads whatever
      happens to lie there. Dead `$ORIGIN` entries are harmless, and a registered prefix
      placeholder is rewritten on install. Many wheels have such an entry, so for them it is only a
      note unless it lies where an ordinary user can write, such as /tmp.

      To confirm: `readelf -d FILE | grep PATH`.

  - id: metadata-mismatch
    severity: warning
    summary: The Python metadata or the file list disagrees with the package.
    when: {ecosystems: [conda, pip]}
    check: metadata-agrees
    message: "the Python metadata has {what}, but the package has {expected}"
    fix: build the wheel as a release of this version, for this Python and platform
    installed-fix: *ask
    cases:
      file-list:
        message: "the file list disagrees with the payload in {count}: {first}"
        fix: rebuild the package instead of repacking it
        installed-fix: *ask
      library-gone:
        severity: error
        message: "{package} lists {binary}, which is gone"
        fix: reinstall {package}, or rebuild it instead of repacking it
        installed-fix: *again
      installed:
        message: "the record of {package} disagrees with the disk in {count}: {first}"
        fix: reinstall {package}
      script:
        message: "the Python metadata of {subject} will have a .dev version: {problem}"
        fix: add `export JAX_RELEASE=$PKG_VERSION` to the build script
        recipe-line: ['build/build\.py', '^\s*version:']
    before-build:
      check: script-takes-steps
      with:
        steps:
          - what: mark the build as a release
            packages: jaxlib
            versions: ">=0.4.16"
            has: 'JAX(LIB)?_RELEASE=.|ML_WHEEL_TYPE=release'
    recipe-line: ['^\s*version:']
    doctor: {skip: true}
    explanation: |
      pip believes the Python metadata: with a `.dev` version or a wrong tag, `pip check` fails,
      and `pip install` replaces the CUDA build with a CPU wheel. Installers believe the file list,
      and a listed library that is gone is an error.

      To confirm: compare `*.dist-info/METADATA` and `WHEEL` with `info/index.json`.
