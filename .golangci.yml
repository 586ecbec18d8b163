version: "2"
linters:
  enable: [copyloopvar, errorlint, gocritic, misspell, modernize, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The parameters' names are the documentation of what a device does with them.
      - path: gpu/thread\.go
        text: unused-parameter
      # gpu.Shared panics on the host, so the code after it looks dead.
      - path: gpu/internal/builtin/source/
        text: SA4006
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
