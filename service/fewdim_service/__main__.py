from fewdim_service.cli import app

app(prog_name="fewdim")
