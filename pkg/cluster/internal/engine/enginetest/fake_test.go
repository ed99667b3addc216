package enginetest_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/kjoin/kjoin/pkg/cluster/internal/engine"
	"github.com/kjoin/kjoin/pkg/cluster/internal/engine/enginetest"
	"github.com/kjoin/kjoin/pkg/cluster/internal/fake"
	"github.com/kjoin/kjoin/pkg/node"
)

func TestFake(t *testing.T) {
	w := fake.New(t)
	w.AddImage("image", engine.Image{})
	w.Programs["cat"] = func(command node.Command) (string, error) {
		data, err := io.ReadAll(command.Stdin)
		return string(data), err
	}
	w.Programs["printenv"] = func(command node.Command) (string, error) {
		return strings.TrimPrefix(command.Env[0], command.Args[1]+"=") + "\n", nil
	}
	w.Programs["sh"] = func(command node.Command) (string, error) {
		if command.Args[2] != enginetest.FailingScript {
			return "", fmt.Errorf("unknown script %q", command.Args[2])
		}
		return "out\n", &node.ExitError{Code: 3, Output: "err"}
	}
	enginetest.Run(t, w, "image")
	w.WantSnapshot(nil)
}
