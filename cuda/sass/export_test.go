package sass

var Settable = settable
