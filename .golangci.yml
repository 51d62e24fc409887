version: "2"

run:
  tests: true

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    misspell:
      locale: UK
      # Spelt this way by the standard library, HTTP or a driver.
      ignore-rules:
        - authorization
        - canceled
        - color
        - dialer
        - dialing
        - license
        - marshaled
        - marshaling
        - serializable
        - serialization
        - unauthorized
        - unmarshaling
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
