version: "2"
linters:
  enable: [copyloopvar, errorlint, gocritic, misspell, modernize, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Package core launches these by name.
      - path: gpu/kernels\.go
        linters: [unused]
      # The parameters' names are the documentation of what a device does with them.
      - path: gpu/(thread|kernels)\.go
        text: unused-parameter
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: unused-parameter
        - name: receiver-naming
        - name: error-strings
        - name: var-naming
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
