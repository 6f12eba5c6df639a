package skex

import (
	"context"
	"slices"

	"skex/internal/engine/doctor"
	"skex/internal/fault"
	"skex/internal/parallel"
	"skex/internal/sandbox"
)

// Diagnosis says what works on this machine, and the fix for what does not.
type Diagnosis struct {
	// Ready is true when scripts can be confined and every skill can do its work. An engine that no script needs does not count.
	Ready   bool              `json:"ready"`
	Sandbox SandboxSupport    `json:"sandbox"`
	Engines []EngineDiagnosis `json:"engines"`
	Skills  []SkillDiagnosis  `json:"skills"`
	// Problems are the skills and manifests that could not be read.
	Problems []Problem `json:"problems,omitempty"`
}

// SandboxSupport says what this machine can enforce.
type SandboxSupport = sandbox.Support

// EngineDiagnosis says whether an interpreter or a package manager works.
type EngineDiagnosis = doctor.Engine

// SkillDiagnosis says whether a skill can do its work here.
type SkillDiagnosis = doctor.Skill

// ScriptDiagnosis says whether a script can start.
type ScriptDiagnosis = doctor.Script

// Shortfall is one thing that a skill or a script lacks, with the fix.
type Shortfall = doctor.Problem

// Doctor examines the machine and the named skills, or all skills. It runs each engine, and no code of a skill.
func (r *Runtime) Doctor(ctx context.Context, skills []string) (*Diagnosis, error) {
	found, err := r.skillsNamed(skills)
	if err != nil {
		return nil, err
	}
	untrusted := []string{r.workspace}
	for _, each := range found {
		untrusted = append(untrusted, each.Dir)
	}
	diagnosis := &Diagnosis{Sandbox: sandbox.Probe(), Engines: doctor.Engines(ctx, untrusted...), Skills: make([]SkillDiagnosis, len(found))}
	if len(skills) == 0 {
		diagnosis.Problems = r.Problems()
	}
	parallel.Each(len(found), func(n int) {
		diagnosis.Skills[n] = doctor.Examine(ctx, found[n], r.workspace, declaredEngines(found[n].Dir))
	})
	if ctx.Err() != nil {
		return nil, fault.New(fault.Cancelled, "doctor was stopped")
	}
	diagnosis.Ready = (diagnosis.Sandbox.Mode != SandboxNone || r.options.Sandbox == SandboxNone) &&
		!slices.ContainsFunc(diagnosis.Skills, func(each SkillDiagnosis) bool { return !each.Ready }) &&
		!slices.ContainsFunc(diagnosis.Problems, func(problem Problem) bool { return !problem.Warning })
	return diagnosis, nil
}

// skillsNamed returns the skills with these names or folders. With none it returns all, those that have only a manifest included.
func (r *Runtime) skillsNamed(names []string) (found []*Skill, err error) {
	if len(names) == 0 {
		if names, err = r.SkillFolders(); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		each, err := r.Skill(name, "")
		if err != nil {
			return nil, err
		}
		found = append(found, each)
	}
	return found, nil
}

// SkillFolders returns the folder of each skill that was found, and of each manifest that has no SKILL.md.
func (r *Runtime) SkillFolders() ([]string, error) {
	skills, err := r.Skills("")
	if err != nil {
		return nil, err
	}
	tools, err := r.Tools("")
	var folders []string
	if len(r.options.Manifests) == 0 {
		for _, each := range skills {
			folders = append(folders, each.Dir)
		}
	}
	for _, tool := range tools {
		if !slices.Contains(folders, tool.Dir) {
			folders = append(folders, tool.Dir)
		}
	}
	return folders, err
}
