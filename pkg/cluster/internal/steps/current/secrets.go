package current

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/kjoin/kjoin/pkg/cluster/internal/backend"
	"github.com/kjoin/kjoin/pkg/config"
	"github.com/kjoin/kjoin/pkg/internal/failure"
	"github.com/kjoin/kjoin/pkg/internal/redact"
)

// WithSecrets returns a copy of a config, which is not resolved yet, with the secrets that Config has left out.
// A password whose variable is not set stays as the cluster has it.
func WithSecrets(ctx context.Context, cluster *backend.Cluster, asked *config.Cluster) (*config.Cluster, error) {
	whole, err := wholeConfig(ctx, cluster)
	if err != nil {
		return nil, err
	}
	cfg := new(config.Cluster)
	if err := json.Unmarshal(encode(*asked), cfg); err != nil {
		return nil, err
	}
	if asked.Networking.DNSSearch != nil {
		cfg.Networking.DNSSearch = new(append([]string{}, *asked.Networking.DNSSearch...))
	}
	// Several texts may look alike without their secrets. They are taken in their order.
	originals, texts := map[string][]string{}, textsOf(whole)
	for i, hidden := range textsOf(whole.Redacted()) {
		if *hidden != redact.Placeholder {
			originals[*hidden] = append(originals[*hidden], *texts[i])
		}
	}
	for _, text := range slices.DeleteFunc(textsOf(cfg), func(text *string) bool { return !isRedacted(text) }) {
		known := originals[*text]
		if len(known) == 0 {
			return nil, failure.WithFix(failure.Errorf(failure.ErrInvalid,
				"the config has %s in a text that differs from the cluster's, so kjoin cannot tell which secret it stands for", redact.Placeholder),
				"put the secret in its place")
		}
		originals[*text], *text = known[min(1, len(known)-1):], known[0]
	}
	for i, login := range cfg.Registries {
		for _, known := range whole.Registries {
			same := strings.EqualFold(known.Host, login.Host) && known.Username == login.Username
			if same && login.Password == "" && login.PasswordEnv != "" && os.Getenv(login.PasswordEnv) == "" {
				cfg.Registries[i].Password, cfg.Registries[i].PasswordEnv = known.Password, ""
			}
		}
	}
	return cfg, nil
}

func isRedacted(text *string) bool { return strings.Contains(*text, redact.Placeholder) }

// textsOf returns each text of a config that is not in a map.
func textsOf(cfg *config.Cluster) (texts []*string) {
	var visit func(reflect.Value)
	visit = func(value reflect.Value) {
		switch value.Kind() {
		case reflect.Struct:
			for i := range value.NumField() {
				visit(value.Field(i))
			}
		case reflect.Slice:
			for i := range value.Len() {
				visit(value.Index(i))
			}
		case reflect.String:
			if text, plain := reflect.TypeAssert[*string](value.Addr()); plain {
				texts = append(texts, text)
			}
		}
	}
	visit(reflect.ValueOf(cfg).Elem())
	return texts
}
