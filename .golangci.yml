version: "2"
run:
  build-tags: [integration]
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    errcheck:
      # Closing what was only read, or a connection that is being abandoned, cannot lose anything,
      # and a bufio.Writer reports its first error at Flush.
      exclude-functions:
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*google.golang.org/grpc.ClientConn).Close
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteString
        - os.RemoveAll
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-strings
        - name: receiver-naming
        - name: unreachable-code
        - name: var-naming
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
