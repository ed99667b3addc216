package manifest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	mapA     = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	mapB     = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n"
	secret   = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n"
	jsonMapA = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}`
	jsonMapB = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`
)

func folderWith(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestFormsOfTwoManifests(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(mapA + "---\n" + mapB)
	for form, files := range map[string]map[string]string{
		"two files":                 {"1.yml": mapA, "2.JSON": jsonMapB, "README.md": "no", "._1.yml": "\x00", "empty.yaml": ""},
		"empty documents":           {"m.yaml": "---\n# nothing\n---\n" + mapA + "--- # next\n" + mapB + "---\n"},
		"from Windows":              {"m.yaml": "\ufeff" + strings.ReplaceAll(mapA+"---\n"+mapB, "\n", "\r\n")},
		"from PowerShell":           {"m.yaml": utf16},
		"JSON in a row":             {"m.json": jsonMapA + jsonMapB},
		"JSON in YAML":              {"m.yaml": jsonMapA + "\n---\n" + mapB},
		"a List":                    {"m.yaml": "apiVersion: v1\nkind: List\nitems: [" + jsonMapA + "," + jsonMapB + "]"},
		"a subfolder":               {"z.yaml": mapA, "a/b.yaml": mapB, ".git/c.yaml": "no"},
		"a kustomization":           {"kustomization.yaml": "resources: [a.yaml, b.yaml]", "a.yaml": mapA, "b.yaml": mapB, "other.yaml": "no"},
		"a kustomization with CR":   {"kustomization.yaml": "resources: [m.yaml]", "m.yaml": strings.ReplaceAll(mapA+"---\n"+mapB, "\n", "\r")},
		"a kustomization in UTF-16": {"kustomization.yaml": "resources: [m.yaml]", "m.yaml": utf16},
		"no last newline":           {"m.yaml": mapA + "--- " + jsonMapB},
		"a line separator":          {"m.yaml": mapA + "data: {a: \"\u2028\u2028\u2028\"}\n---\n" + mapB},
		"merged keys":               {"m.yaml": mapA + "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {<<: {name: x}, name: b}"},
	} {
		all, err := Reader{}.Read(t.Context(), folderWith(t, files))
		if err != nil || len(all) != 2 || all[0].GetName() != "a" || all[1].GetName() != "b" {
			t.Errorf("%s: got %v, %v", form, all, err)
		}
	}
}

func TestBadManifests(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"m.yaml:4: this key is also on line 1":       {"m.yaml": mapA + mapB},
		"m.yaml:4: not valid YAML":                   {"m.yaml": mapA + "...\n" + mapB},
		"m.yaml:5: the document needs an apiVersion": {"m.yaml": mapA + "---\nreplicas: 2"},
		"is a list or a text":                        {"m.yaml": "- " + jsonMapA},
		"the ConfigMap needs a text as its metadata": {"m.yaml": strings.Replace(mapA, "name: a", "name: 7", 1)},
		"its metadata.namespace is no text":          {"m.yaml": strings.Replace(mapA, "a}", "a, namespace: 7}", 1)},
		"m.yaml:2: this line is indented with a tab": {"m.yaml": "a:\n\tb: 1", "kustomization.yaml": "resources: [m.yaml]"},
		"has the kustomization":                      {"base/kustomization.yaml": "resources: []"},
		"is a Helm chart":                            {"Chart.yaml": "name: a"},
		"a template must be rendered":                {"m.yaml": mapA + "data: {{ .Values.data }}"},
		"data.a is not base64":                       {"m.yaml": secret + "data: {a: hunter-2}"},
		"stringData.a is no text":                    {"m.yaml": secret + "stringData: {a: [hunter-2]}"},
		"invalid literal source REDACTED":            {"kustomization.yaml": "secretGenerator: [{name: a, literals: [hunter-2]}]"},
		"there is no object in":                      {"m.txt": mapA},
	} {
		_, err := Reader{}.Read(t.Context(), folderWith(t, files))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
func TestURLs(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, found := map[string]string{"/m.yaml": mapA, "/page": "<!DOCTYPE html>"}[r.URL.Path]; found {
			_, _ = io.WriteString(w, text)
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	defer func(before http.RoundTripper) { http.DefaultTransport = before }(http.DefaultTransport)
	http.DefaultTransport = server.Client().Transport
	for path, want := range map[string]string{"/m.yaml": "/m.yaml:1)", "/page": "a web page", "/gone": "404"} {
		all, err := Reader{}.Read(t.Context(), server.URL+path+"?token=hunter-2")
		if got := fmt.Sprint(all, err); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("got %s, want %q", got, want)
		}
	}
}
