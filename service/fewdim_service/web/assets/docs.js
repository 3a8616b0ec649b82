const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.classList.toggle("dark-mode", isDark);
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#docs",
  deepLinking: true,
  tryItOutEnabled: true,
  validatorUrl: null,
  showMutatedRequest: false,
  requestInterceptor: (request) => {
    request.headers["X-Requested-With"] = "fewdim";
    return request;
  },
});
