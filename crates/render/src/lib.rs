//! Records to text, HTML, SVG and exports.
