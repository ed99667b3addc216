package snapshot

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/state"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/redact"
	"github.com/kjoin/kjoin/pkg/node"
)

// credential is a secret of the host that a cluster was given.
type credential struct {
	// what names it in an error.
	what string
	// forms are the texts by which it shows in a file.
	forms []string
}

// distinctive is the length from which a secret is unlikely to occur in a file by chance.
const distinctive = 12

func credentialsOf(record *state.Record) (all []credential) {
	addURL := func(what, text string) {
		if _, login := state.SplitLogin(text); login != "" {
			all = append(all, credential{"the login in " + what, loginForms(login)})
		}
	}
	addURL("HTTPS_PROXY", record.Proxy.HTTPS)
	if record.Proxy.HTTP != record.Proxy.HTTPS {
		addURL("HTTP_PROXY", record.Proxy.HTTP)
	}
	for _, proxy := range record.EarlierProxies {
		addURL("the proxy of the cluster that it was cloned from", proxy)
	}
	for _, registry := range record.Config.Registries {
		if registry.Password != "" {
			all = append(all,
				credential{"the password for " + registry.Host, passwordForms(registry.Username, registry.Password)})
		}
		for _, mirror := range registry.Mirrors {
			addURL("the URL of a mirror of "+registry.Host, mirror)
		}
	}
	return all
}

// loginForms returns the forms of the part of a URL before its @.
func loginForms(login string) []string {
	user, password, found := strings.Cut(login, ":")
	if !found {
		return withEncodings("//" + login + "@")
	}
	if plain, err := url.PathUnescape(password); err == nil {
		password = plain
	}
	return append(withEncodings(login+"@"), passwordForms(user, password)...)
}

// passwordForms finds a short password only where something marks it as one.
func passwordForms(user, password string) []string {
	basic := base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
	if len(password) >= distinctive {
		return withEncodings(password, basic)
	}
	quoted := jsonText(password)
	return withEncodings(`password = '`+password+`'`, `password = `+quoted, `"password": `+quoted, `"password":`+quoted,
		`"`+basic+`"`, "Basic "+basic)
}

// withEncodings returns texts as they are, inside JSON strings and inside base64.
func withEncodings(texts ...string) (forms []string) {
	for _, text := range texts {
		quoted := jsonText(text)
		forms = append(forms, text, quoted[1:len(quoted)-1])
		// base64 encodes three bytes at a time, and the text may start at any of them.
		for skipped := 0; skipped < 3 && len(text) >= distinctive; skipped++ {
			rest := text[skipped:]
			forms = append(forms, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3])))
		}
	}
	// grep reads one pattern from each line.
	return slices.DeleteFunc(forms, func(form string) bool { return strings.Contains(form, "\n") })
}

func jsonText(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// checkNoCredentials refuses to export a snapshot that holds a credential of the host outside the withheld files.
func (s *Source) checkNoCredentials(ctx context.Context) error {
	cfg := s.Record.Config
	for _, patch := range slices.Concat(cfg.ContainerdConfigPatches, cfg.ContainerdConfigPatchesJSON6902) {
		if redact.String(patch) != patch {
			return failure.WithFix(s.errHolds("the login in a containerd patch", "its config"),
				"create the cluster with that login in the config's registries, whose passwords an export leaves out")
		}
	}
	for _, each := range credentialsOf(s.Record) {
		file, err := s.holder.findText(ctx, each.forms)
		switch {
		case err != nil:
			return fmt.Errorf("search the snapshot for credentials: %w", err)
		case file == "":
		case s.Format == 1:
			return failure.WithFix(s.errHolds(each.what, file),
				"an earlier kjoin saved the credentials with the nodes; restore the snapshot, and export a new one")
		default:
			return failure.WithFix(s.errHolds(each.what, file),
				"remove that copy, and take a new snapshot; "+
					"etcd keeps what was deleted, so a copy there needs a new cluster")
		}
	}
	return nil
}

func (s *Source) errHolds(what, where string) error {
	return s.named(failure.Errorf(failure.ErrRefused, "it holds %s, in %s, and an exported file must not", what, where))
}

// findText returns the first of the files to be exported that holds one of some texts, or "".
func (w workspace) findText(ctx context.Context, texts []string) (string, error) {
	const noMatch = 1
	var found strings.Builder
	err := w.Run(ctx, node.Command{
		Args: []string{
			"grep", "--recursive", "--files-with-matches", "--fixed-strings", "--file=-",
			dataPath + "/" + manifestName, dataPath + "/" + nodesFolder, dataPath + "/" + volumesFolder,
		},
		Env: []string{"LC_ALL=C"}, Stdin: strings.NewReader(strings.Join(texts, "\n")), Stdout: &found,
	})
	if exit, ok := errors.AsType[*node.ExitError](err); ok && exit.Code == noMatch {
		return "", nil
	}
	first, _, _ := strings.Cut(found.String(), "\n")
	return strings.TrimPrefix(first, dataPath+"/"), err
}
