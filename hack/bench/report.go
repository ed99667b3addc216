package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/tabwriter"
)

type hardware struct {
	Processor string `json:"processor"`
	CPUs      int64  `json:"cpus"`
	MemoryMiB int64  `json:"memoryMiB"`
	System    string `json:"system"`
	Kernel    string `json:"kernel"`
	Docker    string `json:"docker"`
	Storage   string `json:"storage"`
	Cgroups   string `json:"cgroups"`
}

// setting is what was run, and where.
type setting struct {
	Date       string   `json:"date"`
	Arguments  []string `json:"arguments"`
	Kjoin      string   `json:"kjoin"`
	Kind       string   `json:"kind"`
	KjoinImage string   `json:"kjoinImage,omitempty"`
	KindImage  string   `json:"kindImage"`
	Kubernetes string   `json:"kubernetes"`
	Hardware   hardware `json:"hardware"`
}

type result struct {
	ID    string   `json:"id"`
	Title string   `json:"title"`
	Unit  unit     `json:"unit"`
	Kjoin *summary `json:"kjoin,omitempty"`
	Kind  *summary `json:"kind,omitempty"`
	// Ratio is kind's median over kjoin's.
	Ratio float64 `json:"ratio,omitempty"`
}

type report struct {
	Setting  setting  `json:"setting"`
	Results  []result `json:"results"`
	Targets  []target `json:"targets"`
	Failures []string `json:"failures"`
	// Skipped says which rows this machine could not measure, and why.
	Skipped []string `json:"skipped,omitempty"`
}

func newReport(where setting, s samples, failures, skipped []string) report {
	r := report{Setting: where, Targets: targets(s), Failures: append([]string{}, failures...), Skipped: skipped}
	for _, row := range allRows() {
		ours, theirs := summarize(s.of(row, kjoin)), summarize(s.of(row, kind))
		if ours == nil && theirs == nil {
			continue
		}
		found := result{ID: row.id, Title: row.title, Unit: row.unit, Kjoin: ours, Kind: theirs}
		if ours != nil && theirs != nil && ours.Median > 0 {
			found.Ratio = theirs.Median / ours.Median
		}
		r.Results = append(r.Results, found)
	}
	return r
}

func (r report) encode() ([]byte, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}

func (r report) table() string {
	var text strings.Builder
	h := r.Setting.Hardware
	fmt.Fprintf(&text, "Kubernetes %s; %d CPUs (%s), %d MiB; Docker %s, %s, cgroup %s\n\n",
		r.Setting.Kubernetes, h.CPUs, h.Processor, h.MemoryMiB, h.Docker, h.Storage, h.Cgroups)
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "WORK\tKJOIN\tSLOWEST\tRUNS\tKIND\tSLOWEST\tRUNS\tRATIO")
	for _, result := range r.Results {
		ratio := "-"
		if result.Ratio > 0 {
			ratio = fmt.Sprintf("%.2f", result.Ratio)
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\n", result.Title, result.Kjoin.cells(result.Unit), result.Kind.cells(result.Unit), ratio)
	}
	fmt.Fprintln(columns, "\nTARGET\tVALUE\tWANTED\tRESULT")
	for _, target := range r.Targets {
		wanted, verdict := fmt.Sprintf(">= %.3g", target.AtLeast), "missed"
		if target.AtMost > 0 {
			wanted = fmt.Sprintf("<= %.3g", target.AtMost)
		}
		if target.Met {
			verdict = "met"
		}
		fmt.Fprintf(columns, "%s\t%.2f\t%s\t%s\n", target.Title, target.Value, wanted, verdict)
	}
	_ = columns.Flush() // a Builder takes every write
	fmt.Fprintf(&text, "\nfailed runs: %d\n", len(r.Failures))
	for _, skipped := range r.Skipped {
		fmt.Fprintln(&text, "skipped:", skipped)
	}
	return text.String()
}

func (s *summary) cells(u unit) string {
	if s == nil {
		return "-\t-\t-"
	}
	return fmt.Sprintf("%s\t%s\t%d", u.format(s.Median), u.format(s.Slowest), len(s.Samples))
}
