package sass

import (
	"strings"
	"sync"

	"ulplab/cuda"
)

// classes sorts operations by what they do. A uniform operation goes with the one that lacks the U.
var classes = sync.OnceValue(func() map[string]string {
	classOf := map[string]string{}
	for class, operations := range map[string]string{
		"floating_point_arithmetic": "FFMA FMUL FADD FSEL FCHK FMNMX FMNMX3 FSWZADD FFMA2 FMUL2 FADD2 FFMA32I FMUL32I FADD32I FHADD FHFMA " +
			"DADD DMUL DFMA DMNMX HADD2 HMUL2 HFMA2 HMNMX2 VHMNMX HADD2_32I HMUL2_32I HFMA2_32I",
		"integer_address_arithmetic": "IMAD IMUL IADD IADD3 IADD32I IABS IMNMX IDP IDP4A ISCADD ISCADD32I LEA LOP LOP3 LOP32I SHF SHL SHR SGXT BMSK " +
			"VIADD VIADDMNMX VIMNMX VIMNMX3 VABSDIFF VABSDIFF4",
		"data_movement":        "MOV MOV32I MOVM SEL PRMT S2R S2UR CS2R CS2UR R2UR P2R R2P UP2UR UR2UP B2R R2B LEPC",
		"warp_exchange":        "SHFL VOTE VOTEU MATCH REDUX CREDUX ELECT",
		"memory_global":        "LDG STG ATOM ATOMG RED REDG CCTL CCTLL LDGSTS",
		"memory_shared":        "LDS STS ATOMS REDS LDSM STSM",
		"memory_local":         "LDL STL",
		"memory_constant":      "LDC LDCU",
		"memory_other":         "LD ST TEX TLD TLD4 TXD TXQ TMML SULD SUST SURED SUATOM QSPC LDTM STTM STAS UTMALDG UTMASTG UBLKCP",
		"comparison_predicate": "ISETP FSET FSETP DSETP HSET2 HSETP2 PLOP3 PSET PSETP CSET CSETP",
		"control_flow":         "BRA BRX BRXU JMP JMX JMXU BSSY BSYNC BREAK BMOV CONT SSY SYNC BPT ENDCOLLECTIVE",
		"call":                 "CALL",
		"exit_return":          "RET EXIT KILL NANOSLEEP YIELD",
		"synchronization":      "BAR WARPSYNC MEMBAR DEPBAR ERRBAR CGAERRBAR LDGDEPBAR ARRIVES FENCE SYNCS WARPGROUP",
		"conversion":           "F2F F2FP F2I F2IP I2F I2FP I2I I2IP FRND",
		"special_function":     "MUFU RRO POPC FLO BFE BFI BREV",
	} {
		for operation := range strings.FieldsSeq(operations) {
			classOf[operation], classOf["U"+operation] = class, class
		}
	}
	return classOf
})

// Class returns the kind of work that the instruction does, such as "memory_global".
func (in *Instruction) Class() string {
	operation := in.Operation()
	if class, ok := classes()[operation]; ok {
		return class
	}
	if strings.Contains(operation, "MMA") {
		return "tensor"
	}
	return "other"
}

// Floating reports whether the instruction computes with floating-point numbers, and so may round.
// An HFMA2 of zeros only loads a constant.
func (in *Instruction) Floating() bool {
	operation := strings.TrimPrefix(in.Operation(), "U")
	if operation == "HFMA2" && len(in.Operands) > 2 && in.Operands[1] == "-RZ" && in.Operands[2] == "RZ" {
		return false
	}
	return in.Class() == "floating_point_arithmetic" || among(operation, "MUFU F2F F2FP F2I I2F I2FP FRND") ||
		in.Class() == "tensor" && !strings.Contains("IB", operation[:1])
}

// A Latency says whether the compiler knows when an instruction's work is done.
type Latency string

// The latencies. The compiler covers a fixed one with stall counts, and a variable one with barriers.
const (
	Fixed      Latency = "fixed"
	Variable   Latency = "variable"
	Unmeasured Latency = "unknown"
)

// An operation has a variable latency if ptxas 13.2 was ever seen to give it a barrier, and a fixed
// one if it was seen and never had one. TestLatenciesAgreeWithPtxas repeats the measurement on any
// folder of cubins.
const (
	alwaysVariable = "LD LDC LDCU LDG LDL LDS LDSM TEX TLD ATOM ATOMG ATOMS MUFU FCHK F2F F2I I2F FRND POPC FLO BREV S2R S2UR SHFL MATCH REDUX " +
		"LDGDEPBAR FENCE SYNCS ST STG STL STS RED REDG LDGSTS BMOV"
	neverVariable = "FADD FMUL FFMA HADD2 HMUL2 HFMA2 IMAD IADD3 LOP3 SHF LEA MOV SEL ISETP FSETP PRMT VOTE I2FP F2FP CS2R ULDC " +
		"FMNMX FMNMX3 FSEL IABS IADD IDP IMNMX LEPC P2R PLOP3 VABSDIFF4 VIADD VIADDMNMX VIMNMX VOTEU CREDUX CS2UR " +
		"UFADD UFFMA UFLO UFMUL UI2F UIADD3 UIMAD UISETP ULEA ULOP3 UMOV UPLOP3 UPOPC UPRMT USEL USHF " +
		"BRA BRX BSSY BSYNC BREAK BPT CALL RET EXIT NOP YIELD NANOSLEEP WARPSYNC ENDCOLLECTIVE ARRIVES CCTL DEPBAR ERRBAR CGAERRBAR"
)

// variableOn lists the operations whose latency depends on the target, each with the measured
// targets on which it is variable.
func variableOn(operation string) (targets string, depends bool) {
	switch operation {
	case "DADD", "DMUL", "DFMA", "DSETP":
		return "sm_75 sm_80 sm_89 sm_120", true
	case "R2UR":
		return "sm_75 sm_80 sm_89", true
	case "BAR":
		return "sm_90 sm_100 sm_120", true
	case "MEMBAR":
		return "sm_90 sm_100", true
	case "HMMA":
		return "sm_75", true
	}
	return "", false
}

// Latency returns what was measured of the instruction on a target.
func (in *Instruction) Latency(arch cuda.Arch) Latency {
	operation, target := in.Operation(), strings.TrimRight(string(arch), "af")
	switch targets, depends := variableOn(operation); {
	case depends && !among(target, "sm_75 sm_80 sm_89 sm_90 sm_100 sm_120"):
		return Unmeasured
	case among(target, targets), among(operation, alwaysVariable):
		return Variable
	case depends, among(operation, neverVariable):
		return Fixed
	}
	return Unmeasured
}
