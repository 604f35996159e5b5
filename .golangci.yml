version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    misspell:
      ignore-rules: [serialised, serialise]
    forbidigo:
      forbid:
        - pattern: ^(os\.Exit|signal\.Notify.*|log\.(Fatal|Panic).*)$
          msg: the library runs inside other people's processes
    # A package imports only from the layers before its own. The layers, in order:
    # keyvalue; blockindex; bloom; hfile; config; storage; cluster and source;
    # mapping; bulkload; emit and catalog; the root; cmd and capi.
    depguard:
      rules:
        parts:
          files: ["${config-path}/internal/escape/**", "${config-path}/internal/guard/**", "${config-path}/internal/usage/**", "${config-path}/internal/partial/**", "${config-path}/internal/units/**", "${config-path}/internal/javaio/**", "${config-path}/internal/stride/**", "${config-path}/internal/atomicfile/**", "${config-path}/internal/diskfault/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/sync
            - github.com/hfilekit/hfilekit/internal/diskfault$
        keyvalue:
          files: ["${config-path}/keyvalue/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/hfilekit/hfilekit/internal/escape
        blockindex:
          files: ["${config-path}/blockindex/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/hfilekit/hfilekit/keyvalue
            - github.com/hfilekit/hfilekit/internal/javaio
        bloom:
          files: ["${config-path}/bloom/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/hfilekit/hfilekit/keyvalue
            - github.com/hfilekit/hfilekit/blockindex
            - github.com/hfilekit/hfilekit/internal/javaio
        hfile:
          files: ["${config-path}/hfile/**", "${config-path}/internal/codec/**", "${config-path}/internal/datablock/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/hfilekit/hfilekit/keyvalue
            - github.com/hfilekit/hfilekit/blockindex
            - github.com/hfilekit/hfilekit/bloom
            - github.com/hfilekit/hfilekit/internal/atomicfile
            - github.com/hfilekit/hfilekit/internal/codec
            - github.com/hfilekit/hfilekit/internal/datablock
            - github.com/hfilekit/hfilekit/internal/escape
            - github.com/hfilekit/hfilekit/internal/guard
            - github.com/hfilekit/hfilekit/internal/javaio
            - github.com/hfilekit/hfilekit/internal/stride
            - github.com/golang/snappy
            - github.com/klauspost/compress
            - github.com/pierrec/lz4/v4
            - google.golang.org/protobuf/encoding/protowire
        config:
          files: ["${config-path}/internal/config/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit/internal/storage", desc: a later layer}
        before-cluster:
          files: ["${config-path}/internal/config/**", "${config-path}/internal/storage/**", "${config-path}/internal/source/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit/internal/cluster", desc: a later layer}
        before-source:
          files: ["${config-path}/internal/config/**", "${config-path}/internal/storage/**", "${config-path}/internal/cluster/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit/internal/source", desc: a later layer}
            - {pkg: "github.com/hfilekit/hfilekit/internal/mapping", desc: a later layer}
        source:
          files: ["${config-path}/internal/source/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit/internal/mapping", desc: a later layer}
        before-bulkload:
          files: ["${config-path}/internal/config/**", "${config-path}/internal/storage/**", "${config-path}/internal/cluster/**", "${config-path}/internal/source/**", "${config-path}/internal/mapping/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit/bulkload", desc: a later layer}
        before-emit:
          files: ["${config-path}/internal/config/**", "${config-path}/internal/storage/**", "${config-path}/internal/cluster/**", "${config-path}/internal/source/**", "${config-path}/internal/mapping/**", "${config-path}/bulkload/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit/internal/emit", desc: a later layer}
            - {pkg: "github.com/hfilekit/hfilekit/internal/catalog", desc: a later layer}
        keyed-records:
          files: ["${config-path}/bulkload/**", "${config-path}/internal/emit/**", "${config-path}/internal/regionfiles/**", "${config-path}/internal/sorter/**", "${config-path}/internal/commit/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit/internal/source", desc: takes keyed records only}
            - {pkg: "github.com/hfilekit/hfilekit/internal/mapping", desc: takes keyed records only}
            - {pkg: "github.com/apache/arrow-go", desc: takes keyed records only}
            - {pkg: "github.com/dop251/goja", desc: takes keyed records only}
        before-the-root:
          files: ["${config-path}/internal/**", "${config-path}/bulkload/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit$", desc: a later layer}
        shipped:
          files: ["$all", "!${config-path}/interop/**", "!${config-path}/bench/**", "!$test"]
          deny:
            - {pkg: "github.com/hfilekit/hfilekit/interop", desc: only for tests and benchmarks}
            - {pkg: "github.com/hfilekit/hfilekit/bench", desc: only for benchmarks}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path: ^(cmd|bench|interop)/|_test\.go$

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
