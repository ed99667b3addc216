// Command typecheck type-checks the packages under a folder, with their tests and dependencies,
// for each of some platforms. It reads only source, so it takes seconds with any build cache.
//
// Usage: typecheck FOLDER OS/ARCH...
package main

import (
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 3 {
		log.Fatal("usage: typecheck FOLDER OS/ARCH...")
	}
	for _, platform := range os.Args[2:] {
		goos, goarch, _ := strings.Cut(platform, "/")
		loaded, err := packages.Load(&packages.Config{
			Mode:       packages.LoadAllSyntax &^ packages.NeedTypesInfo,
			Dir:        os.Args[1],
			Env:        append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch),
			BuildFlags: []string{"-tags=e2e"},
			Tests:      true,
		}, "./...")
		if err != nil {
			log.Fatalf("typecheck: %s: %v", platform, err)
		}
		if len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
			log.Fatalf("typecheck: %s does not compile for %s", os.Args[1], platform)
		}
		log.Printf("typecheck: %s: %d packages", platform, len(loaded))
	}
}
