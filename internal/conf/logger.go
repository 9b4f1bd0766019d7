package conf

import (
	"os"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Logger returns the engine's log, on standard error, at the level that s asks for.
func (s Settings) Logger(name string) *zap.Logger {
	inZapsWords := strings.NewReplacer("all", "debug", "trace", "debug", "off", "fatal")
	level, _ := zapcore.ParseLevel(inZapsWords.Replace(LogLevel.Get(s))) // the key admits no others
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), level)).Named(name)
}
