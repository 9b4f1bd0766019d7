package executor

// onPowerFailure does nothing, since macOS has no SIGPWR.
func onPowerFailure(func()) {}
