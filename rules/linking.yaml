format: 1

rules:
  - id: library-missing
    severity: error
    stops-import: true
    summary: A linked library resolves nowhere.
    check: libraries-resolve
    with: {cuda: false}
    message: "{library} {is} {how} by {binary}, but no dependency provides {it}"
    fix:
      conda: add {package} to requirements.run
      pip: bundle {name} with `auditwheel repair`, or depend on the wheel that has it
      nix: add {package} to buildInputs, with autoPatchelfHook for a prebuilt binary
    installed-fix:
      - {conda: "run `conda install {provider}`", pip: "run `pip install {provider}`"}
      - conda: run `conda update {present}`, or install another version of it that has {name}
        pip: run `pip install --upgrade {present}`, or install another version of it that has {name}
      - install the package that has {name}
    cases:
      unreachable:
        message: "{library} {is} {how} by {binary}, which cannot reach {it}"
        fix:
          conda: give {binary} a run path to the folder of {name}, relative to $ORIGIN
          pip: give {binary} a run path to the folder of {name}, relative to $ORIGIN
          nix: add {package} to buildInputs; if it is opened at run time, add "${lib.getLib {package}}/lib" to appendRunpaths
        installed-fix: add the folder of {name} to LD_LIBRARY_PATH, until a build of {binary} has a run path to it
        recipe-line: ['rpaths?:', 'LDFLAGS']
      removed:
        message: "{library} {is} {how} by {binary}, but {is} gone from {package}"
        fix: {any: "reinstall {package}", nix: "repair {package} with `nix-store --repair-path`"}
        installed-fix: &again
          conda: run `conda install --force-reinstall {package}` to reinstall {package}
          pip: run `pip install --force-reinstall --no-deps {package}` to reinstall {package}
      own:
        message: "{library} {is} {how} by {binary}, but {is} missing from {package} itself"
        fix: restore {name} to the package, or reinstall it
        installed-fix: *again
        recipe-line: ['^\s*files:', 'pip install']
      other-version:
        fix: require a version of {package} that has {name}
      through-host:
        fix: add {named} to requirements.host, which puts {package} in requirements.run with its pin
        recipe-line: ['^\s*host:', '^\s*run:', '^\s*requirements:']
      export-ignored:
        fix: take {named} out of ignore_run_exports, so that {package} is in requirements.run
        recipe-line: ['ignore_run_exports', '^\s*run:']
      not-promised:
        message: "{library} {is} left to the machine by {binary}, and no manylinux tag promises {it}"
        fix: bundle {it} with `auditwheel repair`
        installed-fix: install {library} with the system's package manager, unless already there
      left-to-user:
        message: "{library} {is} {how} by {binary}, but the wheel does not depend on {package}"
        fix: depend on the versions of {package} that it was built for, or tell users to install one
        installed-fix: "install the version of {package} that {self} was built for"
      recommended:
        message: "{binary} recommends {library} in its .note.dlopen, but would not find {it}"
      accessory:
        message: "{library} cannot be found for {binary}, which the rest of the package does not need"
        fix: provide {it} if that plugin or program is meant to work, or leave it out
        installed-fix: ignore this unless you use {binary}; if you do, install the package that has {name}
      inherited-run-path:
        message: "{library} {is} {how} by {binary}, and found only through the run path of the loading program"
        fix: give {binary} a run path to lib/, relative to $ORIGIN
        recipe-line: ['rpaths?:', 'LDFLAGS']
        installed-fix: add the folder of {name} to LD_LIBRARY_PATH, or ask the packager of {self} to {fix}
    explains: [metadata-mismatch, recipe-mismatch]
    recipe-line: ['^\s*run:']
    doctor:
      causes: {rules: runtime-load-failed, scope: linking}
      not-installed:
        fix: {conda: "run `conda install {packages}`", pip: "run `pip install {packages}`"}
      no-provider:
        fix: install {libraries}, and if need be add its folder to LD_LIBRARY_PATH
    explanation: |
      The loader follows run paths only: a library that is installed but on none of them is as
      good as absent. Nothing on the checking machine counts. With an archive alone, a library
      that the provider table does not know is unchecked; `--solve` settles it.

      To confirm: `LD_DEBUG=libs python -c "import ctypes; ctypes.CDLL('BINARY')"` in the
      installed environment.

  - id: dependency-undeclared
    severity: error
    summary: A library resolves only through a package outside the dependency closure.
    when: &listing {ecosystems: [conda, pip]}
    check: providers-declared
    message: "{library} {comes} from {package}, which {subject} does not depend on"
    fix:
      pip: add {package} to the wheel's dependencies
      any: add {package} to requirements.run
    installed-fix:
      conda: run `conda install {package}`, so that it is not removed as unneeded
      pip: keep {package} among your own requirements
    cases:
      unowned:
        message: &unowned "{library} {comes} from a file that no package owns"
        fix: &stray depend on the package that provides {library}, and remove the stray file
        installed-fix: "install the package that provides {library}, and remove the stray file"
    recipe-line: ['^\s*run:']
    doctor: {skip: true}
    explanation: |
      It works in this environment by luck, and fails in one that lacks the other package. A
      package named under `constrains` is optional on purpose. For wheels this is a warning.

      To confirm: install the package alone into a new environment, and import it.

  - id: dependencies-unsolvable
    severity: error
    stops-import: true
    summary: The channels cannot satisfy the package's dependencies.
    check: solvable
    with:
      blockers:
        - 'they require conflicting versions of (\S+)'
        - '(?m)No candidates were found for (.+?)(?: \*)?\.?$'
        - '(?m)(?:^|: |─ )([\w.+-]+ \S+(?: \S+)??)(?: or \d+ other .*)?, for which no candidates'
    before-build: {}
    message: "{subject} cannot be installed: the channels cannot satisfy {blockers}"
    fix: correct the requirements, or name the channel that has them with -c
    cases:
      recipe:
        message: "the {environment} environment of {subject} has no solution: the channels cannot satisfy {blockers}"
        fix: correct requirements.{environment}, or name the channel that has them with -c
    doctor: {skip: true}
    explanation: |
      Nobody can install the package. The evidence is the solver's own explanation. A channel or
      index that cannot be reached is no finding, but exit status 2.

      To confirm: `CONDA_OVERRIDE_CUDA=12 conda create --dry-run -n test -c LOCAL_CHANNEL NAME`.

  - id: dependency-unbounded
    severity: warning
    summary: A linked library's provider has no upper bound that holds its ABI.
    when: *listing
    check: linked-ranges-bounded
    with:
      libraries:
        [libgcc_s.so*, libstdc++.so*, libgomp.so*, libatomic.so*, libquadmath.so*, libomp.so, libiomp5.so,
         # Their own run_exports on conda-forge have no upper bound.
         libcrypt.so*, libharfbuzz*, libtbb*, libibverbs.so*, libib*mad.so*, librdmacm.so*,
         libmlx5.so*, libefa.so*]
    message: "{subject} links {library}, but allows every later version of {package}"
    fix:
      conda: give {package} an upper bound in requirements.run, unless listing it in requirements.host brings one
      any: give {package} an upper bound in the wheel's dependencies, below its next incompatible release
    installed-fix:
      conda: keep {package} at this version, by a line in conda-meta/pinned
      pip: keep {package} at this version in your own requirements
    recipe-line: ['^\s*run:']
    doctor: {skip: true}
    explanation: |
      It works today, and stops loading once a release of the provider has another soname or drops
      a symbol. A bound counts if it is the package's own, or that of a bounded package of pins, such
      as python_abi. For an indirect dependency, any chain of bounds does.
      None is needed for a few libraries that never break their ABI, such as the compilers' runtimes,
      or where the provider's name or the CUDA major settles the soname. With an archive alone, only
      direct dependencies are judged whose library is known or bears their name.

      To confirm: compare `readelf -d BINARY` with `depends` in `info/index.json`, or with
      `Requires-Dist`.

  - id: dependency-floor-too-low
    severity: error
    summary: The package fails with the oldest version of a dependency that its range allows.
    check: floors-work
    message: "{requirement} allows {package} {oldest}, with which {subject} fails"
    fix:
      pip: require {package}>={working} in the wheel's dependencies
      any: require {package} >={working} in requirements.run
    explains:
      [symbol-missing, library-missing, cuda-library-missing, cuda-tool-missing, cuda-version-mismatch,
       known-bad-version, library-shadowed, file-clobbered]
    recipe-line: ['^\s*run:']
    doctor: {skip: true}
    explanation: |
      A build is tested with the newest dependencies, but an installer keeps any old one that the
      range allows. `--resolution lowest`, with `--deep` or `--runtime`, checks the oldest direct
      dependencies. An error that the newest do not give is traced to a range, and the versions
      between are searched for the first that works.

      To confirm: install the package with that version of the dependency, and import it.

  - id: recipe-mismatch
    severity: error
    summary: The package lacks a run dependency or a file that its own recipe declares.
    when: {ecosystems: conda}
    check: recipe-followed
    message: "the recipe gives {subject} the run dependency {name}, which the package lacks"
    fix: rebuild it from this recipe, without editing or repacking it afterwards
    installed-fix: &ask "install another build of {self}, or ask its packager to {fix}"
    cases:
      file:
        message: "the recipe says that {subject} has {name}, which the package lacks"
        fix: install it in the build script, or correct package_contents
        recipe-line: ['site_packages:|files:']
        installed-fix: *ask
      file-unwanted:
        message: "{subject} has {name}, which its recipe rules out"
        fix: leave it out of the package, or correct package_contents
        installed-fix: *ask
      one-line-list:
        severity: warning
        message: "conda-build takes a list in brackets at the end of a line for a selector, and loses it"
        fix: write each item on a line of its own, after a dash
    before-build: {check: recipe-read-as-written}
    recipe-line: ['^\s*run:']
    doctor: {skip: true}
    explanation: |
      A cross build skips its tests, and a package may be edited after its build. The recipe is
      the one in `info/recipe/`, in the package cache, or under `--recipe`. A dependency that a
      channel has patched away is no fault.

      To confirm: compare `info/index.json` and `info/paths.json` with `info/recipe/`.

  - id: requirement-unmet
    severity: warning
    summary: An installed dependency is outside the range that the package declares.
    check: requirements-met
    message: "{installed} is installed, but {package} requires {requirement}"
    fix: install {requirement}
    installed-fix: {conda: "run `conda install {requirement}`", pip: "run `pip install {requirement}`"}
    cases:
      linked: {severity: error}
    explanation: |
      Installers check ranges only for what they install, so a later downgrade goes unnoticed.
      jax cannot be imported beside a NumPy or an ml_dtypes that is too old. Other ranges are
      stricter than they need to be, so this is a warning; `--runtime` tells the two apart. It is an
      error for a framework or a GPU library that the package links.

      To confirm: `pip check`, or `conda doctor`.

  - id: file-clobbered
    severity: error
    stops-import: true
    summary: Two installed packages own one library, and one has overwritten the other's.
    when: *listing
    check: one-owner
    message: "{writer} has overwritten {binary} of {victim}"
    fix: uninstall both {writer} and {victim}, then install only the one that you need
    installed-fix:
      pip: run `pip uninstall {writer} {victim}`, then install only the one that you need
    cases:
      compatible:
        severity: warning
        message: "{binary} of {victim} leads to the library of {writer}, which has what is asked of it"
    explains: [library-missing, cuda-library-missing, symbol-missing, cuda-version-mismatch]
    explanation: |
      Installers let a later package write over an earlier one's files. The CPU and GPU wheels of
      ONNX Runtime do so, and NVIDIA's wheels for CUDA 12 and 13. Uninstalling only one removes the
      shared files. Only libraries that the checked package loads are judged.

      To confirm: look for the file in each `*.dist-info/RECORD` or `conda-meta/*.json`.

  - id: symbol-missing
    severity: error
    stops-import: true
    summary: A needed symbol or symbol version has no definition.
    check: symbols-bind
    with:
      # The ceilings of auditwheel's manylinux policies.
      manylinux:
        "2.5": {GLIBCXX: 3.4.8, CXXABI: 1.3.1, GCC: 4.2.0}
        "2.12": {GLIBCXX: 3.4.13, CXXABI: 1.3.3, GCC: 4.3.0, ZLIB: 1.2.2.4}
        "2.17": {GLIBCXX: 3.4.19, CXXABI: 1.3.7, GCC: 4.8.0, ZLIB: 1.2.5.2}
        "2.24": {GLIBCXX: 3.4.22, CXXABI: 1.3.10, GCC: 4.8.0, ZLIB: 1.2.5.2}
        "2.26": {GLIBCXX: 3.4.22, CXXABI: 1.3.10, GCC: 4.8.0, ZLIB: 1.2.5.2}
        "2.28": {GLIBCXX: 3.4.24, CXXABI: 1.3.11, GCC: 7.0.0, ZLIB: 1.2.9}
        "2.31": {GLIBCXX: 3.4.28, CXXABI: 1.3.12, GCC: 7.0.0, ZLIB: 1.2.9}
        "2.34": {GLIBCXX: 3.4.29, CXXABI: 1.3.13, GCC: 11.0, ZLIB: 1.2.9}
        "2.38": {GLIBCXX: 3.4.30, CXXABI: 1.3.13, GCC: 12.0.0, ZLIB: 1.2.12}
        "2.41": {GLIBCXX: 3.4.33, CXXABI: 1.3.15, GCC: 14.0.0, ZLIB: 1.2.12}
      manylinux-by-cpu:
        aarch64: {"2.26": {GLIBCXX: 3.4.24, CXXABI: 1.3.11, GCC: 7.0.0, ZLIB: 1.2.5.2}}
        ppc64le: {"2.26": {GLIBCXX: 3.4.24, CXXABI: 1.3.11, GCC: 7.0.0, ZLIB: 1.2.9}}
      named-versions: &named-versions {GLIBC_ABI_DT_RELR: GLIBC_2.36}
    message: "{library} does not define {symbols}, needed by {binary}"
    fix:
      conda: pin the package of {library} to the version that it was built against, or rebuild
      pip: upgrade the wheel that has {library}
      nix: build it against the same {library} that is on its run path
    installed-fix:
      - conda: run `conda update {provider}`, or install the version that {binary} was built against
        pip: run `pip install --upgrade {provider}`, or install the version that {binary} was built against
      - &other-build
        conda: run `conda update {self}` for another build
        pip: run `pip install --upgrade {self}` for another build
    cases:
      unversioned:
        message: "nothing defines {symbols}, needed by {binary}; suspect {library}"
        fix: pin what it links to the versions that it was built against, or rebuild
        installed-fix: *other-build
      suspect:
        message: "nothing defines {symbols}, needed by {binary}; suspect {library}, from {package}"
        fix: >-
          use a build that is made for {package}, or pin that package to the version that {binary} was
          built against
        installed-fix:
          - conda: run `conda update {self} {provider}`, or install the version of {provider} that {binary} was built for
            pip: run `pip install --upgrade {self} {provider}`, or install the version of {provider} that {binary} was built for
          - *other-build
      not-linked:
        message: "{binary} needs {symbols}, but does not link {library}"
        fix: link {binary} with {library}
        installed-fix: *other-build
      accessory:
        message: "nothing defines {symbols} for {binary}, which the rest of the package may not need"
      driver:
        message: "the driver's {library} does not define {symbols}, needed by {binary}"
        fix: &newer-driver upgrade the driver, or install a build of {framework} for an older one
      driver-if-called:
        severity: warning
        message: "the driver's {library} does not define {symbols}, which {binary} may call"
        fix: *newer-driver
      floor:
        message: "{binary} needs {version}, but the declared floor, glibc {floor}, promises only {limit}"
        fix:
          conda: build against the sysroot of glibc {floor}, or raise c_stdlib_version to {number}
          any: build in the manylinux image that the wheel is tagged with, or raise the tag
        recipe-line: ['stdlib\(', '__glibc']
        installed-fix: *ask
      dependency-floor:
        severity: warning
        message: "{package} needs glibc {number}, but it can be installed wherever there is glibc {floor}"
        fix:
          conda: add `__glibc >={number}` to requirements.run, and tell the packagers of {package}
          any: tell users that they need glibc {number}, and the makers of {package} that its tag is too low
        installed-fix: use this environment only on machines with glibc {number} or later
        recipe-line: ['stdlib\(', '__glibc']
    recipe-line: ['^\s*run:']
    doctor: {order: 30, causes: {rules: runtime-load-failed, scope: linking}}
    explanation: |
      A library can have the right soname, and even the right version node, and still be too
      old. Python loads extensions with every symbol bound at once, so one is enough to fail.
      The base system is not looked at: the versions that a package needs from it are held
      against its `__glibc` dependency or its manylinux tag.

      To confirm: `ldd -r BINARY` in the installed environment, or `objdump -T BINARY`.

  - id: machine-too-old
    severity: error
    summary: The described driver or glibc is older than something that gets loaded needs.
    check: machine-new-enough
    with:
      named-versions: *named-versions
      # That of conda-forge's CUDA builds, and of most wheels.
      usual-glibc: "2.28"
      newer-drivers: usr/local/cuda*/compat/libcuda.so.1
    decides: [driver, glibc]
    explains: dependencies-unsolvable
    before-build: {}
    message: "{package} needs {enough}, and the machine has driver {driver}"
    fix: use {enough}, or a build for {platform} {major}
    cases:
      driver-for-ptx:
        message: "{package} has only PTX for one of these GPUs, which needs {enough}; the machine has driver {driver}"
        fix: use {enough}, or a build with machine code for that GPU
      driver-for-nvrtc:
        message: "{package} gets PTX from NVRTC, which needs {enough}; the machine has driver {driver}"
        fix:
          conda: use {enough}, or install with cuda-version={runs}
          any: use {enough}, or install NVRTC {runs}
      glibc:
        message: "{packages} {need} glibc {enough} or later, and the machine has {glibc}"
        fix: use a system or a container with glibc {enough} or later, or builds that are made for glibc {glibc}
        recipe-line: ['stdlib\(', '__glibc']
    doctor: {skip: true}
    explanation: |
      `--driver` and `--glibc` describe the machine that a package has to run on. Machine code runs on
      any driver of its CUDA major, but PTX needs one as new as the compiler that made it. A binary
      needs the newest version of glibc that any of its symbols has. That is judged for dependencies
      and tools too, but not for the Python that a virtual environment is made from.

      To confirm: on that machine, `nvidia-smi` shows the driver and `ldd --version` shows glibc.
      `objdump -T BINARY | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1` shows what a binary needs.

  - id: library-shadowed
    severity: warning
    summary: Another copy of a library wins over the intended one.
    check: one-copy-wins
    message: "there are two copies of {library}, and {winner} wins over {loser}"
    fix: remove one of the copies, or take its folder off the search path
    cases:
      breaks:
        severity: error
        message: "the copy of {library} that wins, {winner}, lacks {symbols}"
        fix: remove {winner} or take its folder off the search path, so that {loser} is used
      variable:
        message: "{winner} wins over the environment's own {library}, because of {via}"
        fix: remove {entry} from {via}, so that {loser} is used
      variable-breaks:
        severity: error
        message: "{winner} wins over the environment's own {library} because of {via}, and lacks {symbols}"
        fix: remove {entry} from {via}, so that {loser} is used
      import-order:
        message: "if {rival} is imported first, {name} gets {winner} instead of {loser}"
        fix: &one-copy install both so that they share one {library}, or import {name} before {rival}
      import-order-breaks:
        severity: error
        message: "if {rival} is imported first, {name} gets {winner}, which {problem}"
        fix: *one-copy
      given-the-machines:
        message: "if {rival} is imported first, {name} gets the machine's {library}, which may lack {problem}"
        fix: import {name} before {rival}, or install both from one channel
      takes-from-machine:
        message: "{name} loads the machine's {library}, which may lack {problem} for {rival}"
        fix: import {rival} before {name}, or install both from one channel
    explains: [symbol-missing]
    doctor:
      order: 20
      # What is wrong with a copy that should not have won is evidence against its winning.
      absorbs: [cuda-version-mismatch, symbol-missing]
      causes: {rules: runtime-load-failed, scope: linking}
    explanation: |
      The loader takes the first file of the right name, and a library that is already loaded
      answers every later request. It is an error where the winner lacks a symbol or version
      that the loser has. A copy that no search reaches is harmless.

      Where two Python packages load different copies, the order of imports decides. That is an
      error if the other's copy lacks a symbol, or is in a version that the package refuses. In a
      conda prefix, a wheel with DT_RUNPATH takes libstdc++ from the machine, for everyone after it.

      To confirm: `LD_DEBUG=libs python -c "import MODULE" 2>&1 | grep -A9 "find library=NAME"`.

  - id: duplicate-registration
    severity: error
    stops-import: true
    summary: Two binaries register the same flag or protobuf file in one shared registry.
    check: registered-once
    with:
      registries:
        - {what: abseil flag, library: libabsl_flags_reflection.so*, symbol-prefix: FLAGS_}
        - what: protobuf descriptor
          library: libprotobuf.so*
          symbol-prefix: descriptor_table_
          merged-when-linked: true
    message: "{first} and {second} both define the {what} {symbols}; loading both aborts"
    fix: define it in one of them only, or link the registry's library statically into each
    installed-fix: *ask
    recipe-line: ['- lib(abseil|protobuf)']
    doctor:
      fix: install {framework} into a new environment, and if that fails too, send this to its packager
    explanation: |
      Abseil and protobuf each keep one registry in their shared library, and abort when a name
      is registered twice. One definition is normal, and so are two with a registry each.

      To confirm: `nm BINARY | grep -E ' (FLAGS_|descriptor_table_)'` on both.

variants:
  # A wheel may leave out what is optional.
  - rule: dependency-undeclared
    when: &pip {ecosystems: pip}
    cases:
      default: {severity: warning}
      unowned: {severity: warning, message: *unowned, fix: *stray}

  - rule: dependencies-unsolvable
    when: *pip
    message: "{subject} cannot be installed: the indexes cannot satisfy {blockers}"
    fix: correct the requirements, or name the index that has them in PIP_EXTRA_INDEX_URL
