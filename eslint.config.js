import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "**/.venv/", "render/web/vendor/{dagre,uplot}.js"] },
  js.configs.recommended,
  { files: ["render/web/**"], languageOptions: { globals: globals.browser } },
  { files: ["render/web/vendor/update.js"], languageOptions: { globals: globals.node } },
  // A test also holds functions that run in the page.
  { files: ["tests/**", "bench/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
  {
    rules: {
      eqeqeq: ["error", "smart"],
      "prefer-const": ["error", { destructuring: "all" }],
      // Names from a trace must stay text.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property })),
      ],
    },
  },
];
