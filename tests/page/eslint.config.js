import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names come from traces, so they may only become text nodes.",
        })),
      ],
    },
  },
  { files: ["tests/page/*.js"], languageOptions: { globals: globals.node } },
];
