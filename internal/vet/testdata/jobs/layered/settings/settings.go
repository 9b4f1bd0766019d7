package settings // want package:"program"

var (
	Limit, Early int
	scale, calls int
)

func SetScale(n int) { scale = n }

func Apply(x int) int { return min(x*scale, Limit) + Early }

func Count(int) { calls++ }

func Calls() int { return calls }
