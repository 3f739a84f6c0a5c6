package magics

func seeing() family {
	return family{title: "Seeing numbers", magics: []magic{bitsMagic(), showMagic(), numberlineMagic(), formatsMagic(), plotMagic()}}
}
