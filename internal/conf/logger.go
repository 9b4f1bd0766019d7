package conf

import (
	"os"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Logger returns the engine's log, on standard error, at the level that s asks for.
func (s Settings) Logger(name string) *zap.Logger {
	level, _ := zapcore.ParseLevel(LogLevel.Get(s)) // the key admits only levels that zap knows
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)).Named(name)
}
