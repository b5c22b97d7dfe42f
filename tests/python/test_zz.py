from test_torch import *
import time, numpy as np
def test_zz_measure():
    for pbc in BULK, SLABS[0], OPEN:
        for n in 2, 8, 40:
            print(pbc,n,np.max([errors_of_one(system(n,pbc),pbc) for _ in range(4)],0), np.max([errors_of_one(system(n,pbc),pbc,[normal(n,3),torch.zeros(n),torch.zeros(3,3)]) for _ in range(2)],0))
    for r in 1e-2,1e-4,1e-6:
        x,q,c=system(6); x[1]=x[0]+r*normal(3); print('close',r,errors_of_one((x,q,c)))
    x,q,c=system(6); x[:,2]*=20; print('thick',errors_of_one((x,q,c*torch.tensor([1,1,0])[:,None]),SLABS[2]))
    x,q,c=system(6); print('dimer in vacuum',errors_of_one((x,q,c*100)))
    x,q,c=system(6,OPEN); x[3:]+=1e4; print('apart',errors_of_one((x,q,c),OPEN))
    x,q,c=system(400,OPEN); print('400',errors_of_one((4*x,q,c),OPEN))
    print('salt',errors_of_one(rock_salt(),BULK,(normal(8, 3), torch.zeros(8), normal(3, 3))))
    print('tol',errors_of_one(system(8),tolerance=1e-4))
    m,w=Mixed(),(0.3*normal(3,4),normal(4))
    ex=weight_gradients(m.exact,m,w,torch.float64,'cpu')
    for d in torch.float64,torch.float32: print(d,[f"{error([a],[b]):.1e}" for a,b in zip(weight_gradients(m.ours,m,w,d,'cpu'),ex)])
def test_zz_checks():
    for tol in None,1e-8,1e-6:
      bad=0
      for i in range(4):
        x,q,c=system(8,BULK)
        if i==0: x,q,c=rock_salt()
        if i==1: c=torch.eye(3).double()*3; x=torch.rand(8,3).double()*3
        f=lambda x,q: energy(x,q,c,tolerance=tol)
        print(tol,i,gradcheck(f,leaves((x,q)),raise_exception=False),gradgradcheck(f,leaves((x,q)),raise_exception=False))
    x,q,c=rock_salt(); f=lambda *a: energy(*a,pbc=SLABS[2]); print('slab salt',gradcheck(f,leaves((x,q,c))),gradgradcheck(f,leaves((x,q,c))))
def test_zz_transforms():
    x,q,c=system(4); f=lambda x: energy(x,q,c); g=lambda x: torch_ewald.energy(x,q,c,BULK)
    def second(f):
        y,=leaves([x]); a,=grad(f(y),y,create_graph=True); return grad(a.square().sum(),y)[0]
    from torch.utils.checkpoint import checkpoint
    def inf(f):
        with torch.inference_mode(): return f(x.clone())
    def meta(f):
        if f is g: return second(f)
        with torch.device('meta'): return second(f)
    def fx(f):
        if f is g: return f(x*1.1)
        from torch.fx.experimental.proxy_tensor import make_fx
        return make_fx(f)(x)(x*1.1)
    def comp(f):
        if f is g: return second(f)+f(x*1.1)
        h=torch.compile(f,backend='eager'); return second(h)+h(x*1.1)
    def aot(f):
        h=f if f is g else torch.compile(f,backend='aot_eager'); y,=leaves([x]); h(x*1.2); return grad(h(y),y)[0]
    def exp(f):
        if f is g: return f(x*1.1)
        class M(torch.nn.Module):
            def forward(s,x): return f(x)
        return torch.export.export(M(),(x,)).module()(x*1.1)
    def auto(f):
        if f is g: return second(f)
        with torch.autocast('cpu'): return second(f)
    for n,t in dict(fgrad=lambda f:torch.func.grad(f)(x),jacrev=lambda f:torch.func.jacrev(f)(x),fh=lambda f:torch.func.hessian(f)(x),jv=lambda f:functional.jacobian(f,x,vectorize=True),jvp=lambda f:functional.jvp(f,x,x)[1],ck=lambda f:second(lambda y:checkpoint(f,y,use_reentrant=False)),inf=inf,meta=meta,fx=fx,comp=comp,aot=aot,exp=exp,auto=auto).items():
        try: print(n,error([t(f)],[t(g)]))
        except Exception as e: print(n,type(e).__name__,str(e)[:130])
def test_zz_ase():
    import test_ase as A
    for tol in None,1e-4,1e-5,1e-8:
      for rattle in 0,0.1:
        a=A.salt(); a=a*(2,2,2); a.rattle(rattle); a.calc=A.CoulombCalculator(tolerance=tol)
        f,s=a.get_forces(),a.get_stress()
        print(tol,rattle,a.calc._system.plan.method,abs(f[:6]-A.calculate_numerical_forces(a,1e-4,iatoms=range(6))).max(),abs(s-A.calculate_numerical_stress(a)).max())
    a=A.ase.Atoms(); a.set_initial_charges([]); a.calc=A.CoulombCalculator()
    try: print(a.get_potential_energy())
    except Exception as e: print(repr(e))
    a=A.ase.Atoms('H',charges=[1]); a.calc=A.CoulombCalculator(); print(a.get_potential_energy())
    a=A.ase.Atoms([A.ase.Atom('H'),A.ase.Atom('H',(0,0,1))]); print(a.arrays.keys())
